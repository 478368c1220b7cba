package dev.hawser.internal.path;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Frames through shared memory. All of them go through a {@link RingPair}. A short range of a log is copied into its frame. A longer one stays in the {@link SharedSlabs} buffer in which it was written, and the frame only says where it lies.
 *
 * <p>A Unix socket passes the slabs' descriptors and wakes a peer that has stopped polling. Its end is the peer's death.
 */
public final class ShmPath extends PolledPath {
    public static final int RING_BYTES = RingPair.BYTES;

    /** The handles that the two ends' set-up has produced. */
    public record Attachment(
            HandleOwner<LocalSocket> socket, HandleOwner<SharedMemory> own, HandleOwner<Memory> peer) {}

    /** A slab's buffer that holds a copy, until the peer has consumed the ring beyond {@code position}. */
    private record Copy(Chunk buffer, long position) {}

    static final int NOT_POLLED = -1;

    private static final int FRAMES_PER_POLL = 32;

    /** Up to this length, a copy in the ring reaches the peer sooner than the place of the bytes in a slab. */
    private static final int SHORT = 512;

    private static final int RING_DATA = RingPair.MAX_FRAME - Frames.ENVELOPE_ROOM;
    private static final int WORDS_LENGTH = 5 * Long.BYTES;

    /** The peer sends at most one byte each time this end is armed. Reading them in batches saves a system call per wake-up. */
    private static final int ARMS_PER_READ = LocalSocket.MAX_BYTES / 4;

    /** More than enough for all the wake-ups that a socket can hold before a descriptor. */
    private static final int READS_PER_DESCRIPTOR = 32;

    /** Its place in the {@link RingPoller}. */
    int pollIndex = NOT_POLLED;

    private final Events connection;
    private final DataSink sink;
    private final Attachment attachment;
    private final LocalSocket socket;
    private final boolean sameUser;
    private final RingPair rings;
    private final RingPoller poller;
    private final Pool pool;
    private final SharedSlabs slabs;
    private final PeerSlabs peerSlabs;
    private final Signal armIfQuiet = signal(this::armIfQuiet);
    private final Queue<Copy> copies = new ArrayDeque<>(0);
    private final byte[] wakeUps = new byte[LocalSocket.MAX_BYTES];

    // Set by room() for the sendData() that follows: the slab that the bytes lie in, and the buffer if they are to be
    // copied there.
    private SharedSlabs.@Nullable SharedSlab slab;
    private @Nullable Chunk copy;

    /** The first word of a SLAB_ANSWER that is due, or 0. */
    private long answer;

    private long answerId;
    private boolean shortcut;

    /** Whether there are frames for which the peer may need a wake-up. */
    private boolean unflushed;

    /** Whether data has gone either way since the poller last asked. */
    private boolean busy;

    private boolean blocked;

    /** How often this end has asked for a wake-up since it last read the socket. */
    private int armed;

    private boolean peerGone;

    /** Whether a poll has more to do than to look for frames: the path is {@link #blocked}, or the peer has gone. */
    private boolean attention;

    private boolean reading;

    /** {@code pool} is the loop's own, whose owner also owns the slabs. */
    public ShmPath(
            Attachment attachment,
            LocalIpc ipc,
            RingPoller poller,
            Pool pool,
            MemoryBudget budget,
            Options options,
            Events events,
            DataSink sink) {
        super(pool.loop(), "shm-path", Transport.Kind.SHM, events);
        this.connection = events;
        this.sink = sink;
        this.attachment = attachment;
        this.socket = attachment.socket().handle();
        this.sameUser = socket.isSameUser();
        this.rings = new RingPair(attachment.own().handle(), attachment.peer().handle(), socket);
        this.poller = poller;
        this.pool = pool;
        this.slabs = new SharedSlabs(
                Objects.requireNonNull(pool.parent()),
                ipc,
                budget,
                options.get(Option.IDLE_TRIM).toNanos(),
                events::onFlushNeeded);
        this.peerSlabs = new PeerSlabs(this, budget);
    }

    /** Takes the handles from their present owner, and starts reading. */
    public void open() throws FabricException {
        if (!attachment.own().moveTo(this)
                || !attachment.peer().moveTo(this)
                || !attachment.socket().moveTo(this)) {
            throw HandleOwner.socketGone();
        }
        attachment.socket().watch(Poller.READABLE | Poller.HUNG_UP | Poller.EDGES, this::onSocketReady);
        startPolling();
    }

    public SharedSlabs slabs() {
        return slabs;
    }

    // ---- Sending

    @Override
    public int maxData() {
        return Integer.MAX_VALUE;
    }

    @Override
    public boolean takesShort(int length) {
        return length <= SHORT && rings.fits(Frames.DATA_HEADER + Long.BYTES + length) && !hasFailed();
    }

    @Override
    public void postShort(long lead, long position, long ack, Chunk chunk, int offset, int length) {
        int at = rings.writeAt();
        int envelope = Frames.hasAck(lead) ? Frames.DATA_HEADER + Long.BYTES : Frames.DATA_HEADER;
        // Backwards, so that the cache line that the peer polls is written last and all at once.
        for (int i = length - Long.BYTES; i >= 0; i -= Long.BYTES) {
            rings.set(at + envelope + i, chunk.word(offset + i));
        }
        if (Frames.hasAck(lead)) {
            rings.set(at + Frames.DATA_HEADER, ack);
        }
        rings.set(at + Long.BYTES, position);
        publishData(Frames.withUpperHalf(lead, envelope + length));
    }

    @Override
    public int room(Chunk chunk, int wanted) {
        SharedSlabs.SharedSlab target = wanted <= SHORT ? null : SharedSlabs.slabOf(chunk);
        if (wanted <= RING_DATA || target != null) {
            dropCopy();
        } else {
            target = takeCopyBuffer();
        }
        if (target != null && target.state != SharedSlabs.State.ACCEPTED && awaitsPeer(target)) {
            return 0;
        }
        if (target != null && target.state == SharedSlabs.State.ACCEPTED) {
            slab = target;
            return !hasRoom(WORDS_LENGTH) ? 0 : copy != null ? Math.min(wanted, Frames.MAX_DATA) : wanted;
        }
        dropCopy();
        slab = null;
        int length = Math.min(wanted, RING_DATA);
        return hasRoom(Frames.ENVELOPE_ROOM + length) ? length : 0;
    }

    @Override
    public void sendData(long lead, long position, long ack, long header, Chunk chunk, int offset, int length) {
        int at = rings.writeAt();
        int bytes = header == 0 ? length : length - Records.HEADER;
        if (slab == null) {
            int envelope = writeEnvelope(rings.own, at, lead, position, ack, header);
            copyOut(chunk, offset, rings.own, at + envelope, bytes);
            publishData(Frames.withUpperHalf(lead, envelope + bytes));
            return;
        }
        Chunk buffer = copy;
        if (buffer != null) {
            buffer.setWord(0, header);
            copyOut(chunk, offset, buffer.memory(), length - bytes, bytes);
            copies.add(new Copy(buffer, rings.written()));
            copy = null;
        }
        long place = buffer != null ? buffer.homeOffset() : chunk.homeOffset() + offset;
        writeWords(rings.own, at, position, ack, slab.id, place | (long) length << 32);
        publishData(Frames.lead(Frames.SLAB_DATA, Frames.flags(lead), Frames.log(lead), WORDS_LENGTH));
    }

    @Override
    public boolean sendWords(long lead, long first, long second, long third, long fourth) {
        if (!hasRoom(WORDS_LENGTH)) {
            return false;
        }
        writeWords(rings.own, rings.writeAt(), first, second, third, fourth);
        publish(lead);
        return true;
    }

    @Override
    public boolean sendControl(MemorySegment frame) {
        if (!hasRoom((int) frame.byteSize())) {
            return false;
        }
        MemorySegment.copy(
                frame,
                Frames.HEADER,
                rings.own,
                (long) rings.writeAt() + Frames.HEADER,
                frame.byteSize() - Frames.HEADER);
        publish(Frames.word(frame, 0, 0));
        return true;
    }

    @Override
    public void flush() {
        if (answer != 0 && sendWords(answer, answerId, 0, 0, 0)) {
            answer = 0;
        }
        for (int id;
                (id = slabs.nextDropped()) >= 0
                        && sendWords(Frames.lead(Frames.SLAB_DROP, 0, 0, WORDS_LENGTH), id, 0, 0, 0); ) {
            slabs.onDropSent(id);
        }
        if (unflushed && isOpen()) {
            unflushed = false;
            rings.wakePeer();
            // An answer to data is likely, and polling for it saves the peer a system call.
            if (busy && pollIndex == NOT_POLLED && !hasFailed()) {
                poller.add(this);
            }
        }
    }

    @Override
    public boolean shrink() {
        releaseCopies();
        return false;
    }

    /** Finds a slab's buffer for bytes that lie elsewhere, and returns its slab. */
    private SharedSlabs.@Nullable SharedSlab takeCopyBuffer() {
        if (copy == null && alive()) {
            releaseCopies();
            copy = slabs.take(Pool.LARGE);
        }
        return copy == null ? null : SharedSlabs.slabOf(copy);
    }

    /** Offers a slab if it is new, and returns whether its bytes must wait for the peer's answer. */
    private boolean awaitsPeer(SharedSlabs.SharedSlab target) {
        if (target.state == SharedSlabs.State.NEW
                && !slabs.awaitsAnswer()
                && hasRoom(WORDS_LENGTH)
                && slabs.offer(target, socket)) {
            var _ = sendWords(
                    Frames.lead(Frames.SLAB_OFFER, 0, 0, WORDS_LENGTH),
                    target.id,
                    target.segment().byteSize(),
                    0,
                    0);
        }
        return target.state != SharedSlabs.State.DECLINED;
    }

    private boolean hasRoom(int length) {
        if (!alive()) {
            return false;
        }
        try {
            if (rings.makeRoom(length)) {
                return true;
            }
        } catch (Violation e) {
            events.onViolation(e);
            return false;
        }
        // A WRAP may have been written.
        unflushed = true;
        setBlocked(true);
        if (pollIndex == NOT_POLLED) {
            poller.add(this);
        }
        return false;
    }

    private void publishData(long lead) {
        publish(lead);
        busy = true;
    }

    private void publish(long lead) {
        rings.publish(lead);
        unflushed = true;
    }

    private void setBlocked(boolean value) {
        if (blocked != value) {
            blocked = value;
            rings.setBlocked(value);
            attention = blocked || peerGone;
        }
    }

    private void releaseCopies() {
        try {
            long consumed = copies.isEmpty() ? 0 : rings.peerConsumed();
            while (!copies.isEmpty() && copies.element().position() < consumed) {
                copies.remove().buffer().release();
            }
        } catch (Violation e) {
            events.onViolation(e);
        }
    }

    private void dropCopy() {
        if (copy != null) {
            copy.release();
            copy = null;
        }
    }

    // ---- Receiving

    @Override
    public void setReceiveShortcut(boolean open) {
        shortcut = open;
    }

    /** Reads as much as the ring can hold, so that a frame on the TCP socket does not cut off what was sent before it. */
    public void readWaiting() {
        if (!reading && alive()) {
            var _ = read(rings.peek(), RingPair.BYTES / Frames.HEADER);
        }
    }

    int poll() {
        long lead = rings.peek();
        return lead == 0 && !attention ? 0 : read(lead, FRAMES_PER_POLL);
    }

    /** Asks the peer for a wake-up, and returns true unless there is something to do already. */
    boolean arm() {
        if (++armed == ARMS_PER_READ) {
            armed = 0;
            var _ = readSocket();
        }
        rings.arm();
        return hasFailed() || (rings.peek() == 0 && !peerGone && !(blocked && rings.hasNewRoom()));
    }

    /** Returns whether data has gone either way since the last call. */
    boolean takeBusy() {
        boolean was = busy;
        busy = false;
        return was;
    }

    private int read(long first, int most) {
        int count = 0;
        reading = true;
        try {
            for (long lead = first; lead != 0 && count < most && !hasFailed(); lead = rings.peek()) {
                count++;
                onFrame(lead, rings.locate(lead));
            }
            return attention ? count + attend() : count;
        } catch (Violation e) {
            events.onViolation(e);
            fail(e.getMessage());
        } catch (Throwable e) {
            crash(e);
            fail("a frame could not be handled");
        } finally {
            reading = false;
        }
        return 1;
    }

    private int attend() {
        if (blocked && rings.hasNewRoom()) {
            setBlocked(false);
            events.onFlushNeeded();
            return 1;
        } else if (peerGone && rings.peek() == 0) {
            fail("its Unix socket was closed without notice; the process has probably ended");
        }
        return 0;
    }

    private void onFrame(long lead, int at) throws Violation {
        if (Frames.type(lead) != Frames.DATA) {
            onOtherFrame(lead, at);
            return;
        }
        int envelope = Frames.hasAck(lead) ? Frames.DATA_HEADER + Long.BYTES : Frames.DATA_HEADER;
        onData(lead, at, rings.peer, rings.peerBase, at + envelope, Frames.length(lead) - envelope);
        rings.consume(lead);
    }

    private void onOtherFrame(long lead, int at) throws Violation {
        switch (Frames.type(lead)) {
            case Frames.WRAP -> {}
            case Frames.SLAB_DATA -> onSlabData(lead, at);
            case Frames.SLAB_OFFER -> onSlabOffer(argument(lead, at, 1), argument(lead, at, 2));
            case Frames.SLAB_ANSWER -> {
                slabs.onAnswer(argument(lead, at, 1), Frames.flags(lead) != 0);
                events.onFlushNeeded();
            }
            case Frames.SLAB_DROP -> peerSlabs.drop(argument(lead, at, 1));
            default -> events.onFrame(rings.peer, at, lead);
        }
        rings.consume(lead);
        if (Frames.type(lead) == Frames.SLAB_DATA) {
            rings.report();
        }
    }

    private void onSlabData(long lead, int at) throws Violation {
        Memory memory = peerSlabs.get(argument(lead, at, 3));
        long range = argument(lead, at, 4);
        int offset = (int) range;
        int length = (int) (range >>> 32);
        MemorySegment bytes = memory.segment();
        if (offset < 0 || length > bytes.byteSize() - offset) {
            throw new Violation("it named " + length + " bytes at " + offset + " of a slab of " + bytes.byteSize());
        }
        onData(lead, at, bytes, memory.allowsUnchecked() ? bytes.address() : 0, offset, length);
    }

    /** Delivers a range of a log, whose envelope is at {@code frameAt} in the ring. */
    private void onData(long lead, int frameAt, MemorySegment memory, long base, int at, int length) throws Violation {
        if (length <= 0) {
            throw new Violation("a data frame is empty");
        }
        busy = true;
        if ((!shortcut || Frames.streamOf(Frames.log(lead)) != 0) && !connection.admitsData(lead)) {
            return;
        }
        long position = rings.word(frameAt + Long.BYTES);
        if (sameUser) {
            sink.onSharedData(lead, position, memory, base, at, length);
        } else {
            deliverCopies(lead, position, memory, at, length);
        }
        // The acknowledgement comes last, so that a handler's answer does not wait for it.
        if (Frames.hasAck(lead)) {
            sink.onAck(lead, rings.word(frameAt + Frames.DATA_HEADER));
        }
    }

    /** Another user must not be able to change a message after a handler has checked it. */
    private void deliverCopies(long lead, long position, MemorySegment memory, int at, int length) throws Violation {
        Chunk buffer;
        try {
            buffer = pool.take(Math.min(length, Frames.MAX_DATA));
        } catch (FabricException e) {
            fail("there was no buffer for a frame: " + e.getMessage());
            return;
        }
        try {
            for (int done = 0; done < length && connection.admitsData(lead); ) {
                int count = Math.min(length - done, Frames.MAX_DATA);
                buffer.copyIn(memory, (long) at + done, 0, count);
                sink.onSharedData(lead, position + done, buffer.memory(), buffer.base(), 0, count);
                done += count;
            }
        } finally {
            buffer.release();
        }
    }

    private void onSlabOffer(long id, long bytes) throws Violation {
        if (answer != 0) {
            throw new Violation("it offered a slab before it had read the answer for the last one");
        }
        for (int reads = 0; !socket.hasReceived() && readSocket(); reads++) {
            if (reads == READS_PER_DESCRIPTOR) {
                throw new Violation("it offered a slab, but sends only wake-ups");
            }
        }
        answer = Frames.lead(Frames.SLAB_ANSWER, peerSlabs.map(id, bytes, socket) ? 1 : 0, 0, WORDS_LENGTH);
        answerId = id;
        events.onFlushNeeded();
    }

    private long argument(long lead, int at, int index) throws Violation {
        Frames.checkLength(lead, WORDS_LENGTH);
        return rings.word(at + index * Long.BYTES);
    }

    private void onSocketReady(int ready) {
        if ((ready & Poller.HUNG_UP) != 0) {
            peerGone = true;
            attention = true;
        }
        if (pollIndex == NOT_POLLED && alive()) {
            startPolling();
        }
    }

    private void startPolling() {
        busy = false;
        poller.add(this);
        armIfQuiet.raiseOnLoop();
    }

    /** A heartbeat is no reason to go on polling. */
    private void armIfQuiet() {
        if (!busy && pollIndex != NOT_POLLED && arm()) {
            poller.remove(this);
        }
    }

    /** Returns whether it read anything. */
    private boolean readSocket() {
        try {
            return socket.read(wakeUps) > 0;
        } catch (FabricException e) {
            fail("its Unix socket failed: " + e.getMessage());
        } catch (RuntimeException | Error e) {
            crash(e);
        }
        return false;
    }

    @Override
    protected void stop() {
        if (pollIndex != NOT_POLLED) {
            poller.remove(this);
        }
    }

    @Override
    protected void release() {
        dropCopy();
        while (!copies.isEmpty()) {
            copies.remove().buffer().release();
        }
        slabs.close();
    }

    @Override
    protected String detail() {
        return "with a process of " + (sameUser ? "the same" : "another") + " user";
    }
}
