package dev.hawser.internal.path;

import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.seal.Seal;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Frames over a TCP socket. Unless it is sealed, a range of a log that is too long for a frame goes as a <em>span</em>: bare bytes, which the peer can read straight into their message. */
public final class TcpPath extends Path {
    /** What a socket tells its connection. */
    public interface Events extends Path.Events {
        /** A SPAN frame has arrived. {@code ack} counts if {@code lead} has a flag for it. */
        void onSpan(long lead, long ack) throws Violation;

        /** Some of a span's bytes have arrived. {@code lead} is that of a DATA frame, but with only their length. */
        void onSpanBytes(long lead, long position, MemorySegment memory, long at) throws Violation;

        /** Returns false once the logs may have dropped what was not acknowledged. */
        boolean carriesData();

        /** Returns the buffer of the message whose next byte has that position, if a socket can read into it. */
        @Nullable
        MessageBuffer bufferAt(int log, long position);
    }

    /** Enough reads to drain a socket: they take 16 MiB even if each returns only one frame of 16 KiB. */
    private static final int MAX_DRAIN_READS = 1024;

    /** This many reads of one large frame each take about as much data as one read into the shared buffer. */
    private static final int MAX_READS_PER_EVENT = 4;

    /** Up to this many bytes, copying them behind their envelope is cheaper than a gathering write. */
    private static final int WORTH_COPYING = 1024;

    /**
     * Such a frame just fits the largest packet that Linux builds, on loopback and for Ethernet's segmentation. A longer
     * one would leave a tail that costs a packet of its own.
     */
    private static final int PIECE_LENGTH = 65_088;

    private final Pool pool;
    private final SocketBuffers buffers;
    private final HandleOwner<StreamSocket> socket;
    private final String description;
    private final Events connection;
    private final SpanReader span;
    final SocketReader input;
    private final SocketWriter output;
    private final @Nullable Seal seal;
    private final WakeModerator moderator = new WakeModerator(this, this::setLowWaterMark);
    private final Signal readOn = signal(() -> onReady(Poller.READABLE));
    private @Nullable MemorySegment shared;
    private boolean feeding;

    public TcpPath(
            Loop loop,
            Pool pool,
            SocketBuffers buffers,
            HandleOwner<StreamSocket> socket,
            String description,
            @Nullable Seal seal,
            Events events) {
        super(loop, "tcp-path", Transport.Kind.TCP, events);
        this.connection = events;
        this.span = new SpanReader(events);
        this.input = new SocketReader(pool, this, span);
        this.output = new SocketWriter(pool);
        this.pool = pool;
        this.buffers = buffers;
        this.socket = socket;
        this.description = description;
        this.seal = seal;
    }

    /** Takes the socket from its present owner, and starts reading. */
    public void open() throws FabricException {
        if (!socket.moveTo(this)) {
            throw HandleOwner.socketGone();
        }
        shared = buffers.join();
        socket.watch(Poller.READABLE, this::onReady);
    }

    /** Has large frames read into memory from {@code allocator} from now on. Call it at most once. Sealed frames are opened elsewhere. */
    public void readLargeFramesInto(FrameAllocator allocator) {
        if (seal == null) {
            input.readLargeFramesInto(allocator);
        }
    }

    /** Reads all that has arrived. The peer's last frames may explain a failure that was noticed elsewhere first. */
    public void readWaiting() {
        // Do not read while a frame is being handled: the rest of the previous read still lies in the shared buffer.
        for (int i = 0; i < MAX_DRAIN_READS && isOpen() && !feeding; i++) {
            if (!read()) {
                return;
            }
        }
    }

    /** Returns whether the path can take a frame now. */
    public boolean ready() {
        return output.isDone() && alive();
    }

    @Override
    public int room(Chunk chunk, int wanted) {
        return ready() ? wanted : 0;
    }

    @Override
    public int maxData() {
        return sendsSpans() ? Frames.MAX_SPAN : Frames.MAX_DATA;
    }

    @Override
    public int pieceLength() {
        return sendsSpans() ? Frames.MAX_SPAN : PIECE_LENGTH;
    }

    @Override
    public void sendData(long lead, long position, long ack, long header, Chunk chunk, int offset, int length) {
        moderator.onDataSent();
        MemorySegment scratch = draft();
        int bytes = header == 0 ? length : length - Records.HEADER;
        int envelope = writeEnvelope(scratch, 0, lead, position, ack, header);
        Frames.setWord(scratch, 0, 0, Frames.withUpperHalf(lead, envelope + bytes));
        if (bytes <= WORTH_COPYING || seal != null) {
            copyOut(chunk, offset, scratch, envelope, bytes);
            sendDraft(envelope + bytes);
        } else {
            write(envelope, chunk, offset, bytes);
        }
    }

    @Override
    public boolean sendsSpans() {
        return seal == null;
    }

    @Override
    public void sendSpan(
            long lead,
            long position,
            long ack,
            long header,
            Chunk chunk,
            @Nullable FileBytes file,
            int offset,
            int length,
            int more) {
        moderator.onDataSent();
        MemorySegment head = draft();
        Frames.setWord(head, 0, 0, Frames.lead(Frames.SPAN, Frames.flags(lead), Frames.log(lead), Frames.SPAN_LENGTH));
        writeWords(head, 0, position, ack, length | (long) more << Integer.SIZE, header);
        if (file == null || offset + length <= file.start) {
            int ofHeader = header == 0 ? 0 : Records.HEADER;
            write(Frames.SPAN_LENGTH + ofHeader, chunk, offset, length - ofHeader);
            return;
        }
        int before = Math.max(0, file.start - offset);
        copyOut(chunk, offset, head, Frames.SPAN_LENGTH, before);
        try {
            output.write(socket.handle(), head, Frames.SPAN_LENGTH + before, file, offset + before, length - before);
            watchForRoom();
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (Throwable e) {
            failInMidFrame();
            throw e;
        }
    }

    @Override
    public boolean sendWords(long lead, long first, long second, long third, long fourth) {
        if (!ready()) {
            return false;
        }
        MemorySegment scratch = draft();
        Frames.setWord(scratch, 0, 0, lead);
        writeWords(scratch, 0, first, second, third, fourth);
        sendDraft(Frames.length(lead));
        return true;
    }

    @Override
    public boolean sendControl(MemorySegment frame) {
        if (!ready()) {
            return false;
        }
        draft().copyFrom(frame);
        sendDraft((int) frame.byteSize());
        return true;
    }

    /** Returns {@link Pool#SMALL} bytes in which to write headers for {@link #sendAll}. */
    public MemorySegment scratch() {
        return Objects.requireNonNull(shared).asSlice(0, Pool.SMALL);
    }

    /** Sends whole frames of {@code length} bytes in all, which lie in native memory, with one system call. */
    public void sendAll(List<MemorySegment> parts, int length) {
        if (seal != null) {
            throw new IllegalStateException("these frames would not be sealed");
        }
        moderator.onDataSent();
        try {
            output.write(socket.handle(), parts, length);
            watchForRoom();
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (Throwable e) {
            failInMidFrame();
            throw e;
        }
    }

    @Override
    void announceDeath() {
        readWaiting();
        super.announceDeath();
    }

    @Override
    protected void release() {

        input.clear();
        output.clear();
        if (shared != null) {
            shared = null;
            buffers.leave();
        }
    }

    @Override
    protected String detail() {
        return description;
    }

    @Override
    void deliver(MemorySegment memory, long at, long lead) throws Violation {
        if (seal == null && Frames.type(lead) == Frames.SPAN) {
            moderator.onSpan();
            span.begin(memory, at, lead);
        } else if (seal == null) {
            span.forgetMore();
            events.onFrame(memory, at, lead);
        } else if ((int) lead != Frames.SEALED) {
            throw seal.refuse();
        } else {
            int length = Frames.length(lead) - Frames.HEADER;
            MemorySegment frame = seal.open(memory, at + Frames.HEADER, length);
            events.onFrame(frame, 0, Frames.withUpperHalf(Frames.word(frame, 0, 0), length - Seal.TAG));
        }
    }

    /** Returns where to write a frame for {@link #sendDraft}. */
    private MemorySegment draft() {
        return seal != null ? seal.draft() : Objects.requireNonNull(shared);
    }

    private void sendDraft(int length) {
        if (seal == null) {
            write(length, null, 0, 0);
            return;
        }
        MemorySegment head = Objects.requireNonNull(shared);
        int whole = Frames.HEADER + length + Seal.TAG;
        Frames.setWord(head, 0, 0, Frames.lead(Frames.SEALED, 0, 0, whole));
        if (whole <= Pool.SMALL) {
            write(Frames.HEADER + seal.seal(length, head, Frames.HEADER), null, 0, 0);
            return;
        }
        try {
            Chunk body = pool.take(Pool.LARGE);
            try {
                write(Frames.HEADER, body, 0, seal.seal(length, body.memory(), 0));
            } finally {
                body.release();
            }
        } catch (FabricException e) {
            fail("there was no buffer for a sealed frame: " + e.getMessage());
        }
    }

    /** Writes the first bytes of the scratch space, and then a body if there is one. */
    private void write(int headLength, @Nullable Chunk body, int bodyOffset, int bodyLength) {
        try {
            output.write(socket.handle(), Objects.requireNonNull(shared), headLength, body, bodyOffset, bodyLength);
            watchForRoom();
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (Throwable e) {
            failInMidFrame();
            throw e;
        }
    }

    private void onSocketFailure(FabricException error) {
        fail("its TCP socket failed: " + error.getMessage());
    }

    /** Nothing may follow a frame that was begun and cannot be finished. */
    private void failInMidFrame() {
        output.clear();
        fail("a frame could not be finished on its TCP socket");
    }

    private void watchForRoom() throws FabricException {
        if (!output.isDone()) {
            socket.interest(Poller.READABLE | Poller.WRITABLE);
        }
    }

    private void onReady(int ready) {
        try {
            boolean more = (ready & Poller.READABLE) != 0;
            for (int i = 0; more && i < MAX_READS_PER_EVENT && alive(); i++) {
                more = read() && input.isBehind();
            }
            if (!output.isDone() && alive()) {
                continueWriting((ready & Poller.WRITABLE) != 0);
            }
        } catch (Throwable e) {
            crash(e);
        }
    }

    /** Reads once, and returns whether more bytes may be waiting. */
    private boolean read() {
        try {
            feeding = true;
            int count = input.read(socket.handle(), Objects.requireNonNull(shared));
            if (count > 0) {
                moderator.onRead(count, span.coming());
                if (moderator.isGathering()) {
                    readOn.raiseOnLoop();
                }
                return true;
            }
            if (count < 0) {
                fail("its TCP socket was closed without notice; the process has probably ended");
            }
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (Violation e) {
            events.onViolation(e);
        } finally {
            feeding = false;
        }
        return false;
    }

    private void setLowWaterMark(int bytes) {
        try {
            if (alive()) {
                socket.handle().setLowWaterMark(bytes);
            }
        } catch (FabricException e) {
            onSocketFailure(e);
        }
    }

    private void continueWriting(boolean writable) {
        try {
            if (writable) {
                output.writeRest(socket.handle());
            }
            if (connection.carriesData()) {
                output.dropAcknowledged();
            }
            if (output.isDone()) {
                socket.interest(Poller.READABLE);
                events.onFlushNeeded();
            }
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (Throwable e) {
            failInMidFrame();
            throw e;
        }
    }
}
