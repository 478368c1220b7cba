package dev.hawser.internal.pipe;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.ByteStream;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.ControlCodec;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A plain TCP connection to a peer that does not speak Hawser. It reads only when its user has consumed the last read and
 * wants another, so everything else waits in the socket.
 */
final class SocketPipe extends Owner implements Evictable, Pipe {
    /** Told when the peer turns out to speak Hawser after all. The magic has been read, and nothing after it. */
    interface LateHello {
        /**
         * Returns true if the connection goes on elsewhere, so that the pipe ends cleanly, and false to have it fail.
         *
         * @param untouched whether the peer has heard nothing from this end
         */
        boolean take(HandleOwner<StreamSocket> socket, boolean untouched) throws FabricException;
    }

    private static final int GATHERED_BYTES = 64 * 1024;

    /** From this size on, a system call of its own is cheaper than copying a part. */
    private static final int WORTH_A_CALL = 16 * 1024;

    private final LoopResources resources;
    private final Events events;
    private final Counters counters;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final Transport transport;
    private @Nullable HandleOwner<StreamSocket> socket;
    private @Nullable MemorySegment shared;
    private @Nullable HawserException failure;
    private int interest;
    private int unread;
    private boolean inputEnded;
    private boolean blocked;
    private boolean untouched = true;
    private boolean paused = true;
    private boolean hungUp;

    /** The socket was readable when no read was wanted. Only then is the poller told, which saves system calls. */
    private boolean ignoringInput;

    /** The peer's first bytes, which were read to tell what it speaks, until the user wants them. */
    private byte @Nullable [] firstBytes;

    /** Null once the peer's first bytes are known not to be the magic. */
    private @Nullable LateHello lateHello;

    /** How many of the peer's first bytes are held back, because they are the start of the magic. */
    private int matched;

    SocketPipe(LoopResources resources, InetSocketAddress local, InetSocketAddress remote, Events events) {
        super(resources.loop(), "plain-connection");
        this.resources = resources;
        this.events = events;
        this.counters = new Counters(resources.counters());
        this.local = local;
        this.remote = remote;
        this.transport = new Transport(
                false,
                Addresses.format(local) + " to " + Addresses.format(remote),
                Optional.of("the connection is plain TCP"));
    }

    /** Keeps Hawser's hello from the user, however late it comes and however it is cut. Call it before the start. */
    void screen(LateHello policy) {
        lateHello = policy;
    }

    /** Joins an owner and takes over a socket, of which {@code heard} was read. If it cannot, it ends up closed all the same. */
    void open(Owner parent, HandleOwner<StreamSocket> connected, byte[] heard) {
        try {
            socket = parent.tryAdopt(this) ? connected.passTo(this) : null;
            if (socket == null) {
                throw HandleOwner.socketGone();
            }
            socket.handle().keepAlive();
            shared = resources.socketBuffers().join();
            watch();
        } catch (FabricException e) {
            close();
            events.onFailed(Failures.opening("the connection to " + Addresses.format(remote) + " could not start", e));
            return;
        } catch (RuntimeException | Error e) {
            close();
            loop().errors().report("internal error, which ends its connection", e);
            events.onFailed(Failures.internal("the connection to " + Addresses.format(remote), e));
            return;
        }
        counters.addOpening();
        events.onOpened(this);
        MemorySegment start = MemorySegment.ofArray(heard);
        if (lateHello != null && ControlCodec.startsWithMagic(start, heard.length)) {
            matched = heard.length;
        } else {
            lateHello = null;
            guarded(() -> deliverFirst(heard));
        }
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public Transport transport() {
        return transport;
    }

    @Override
    public long count(Counter counter) {
        return counters.get(counter);
    }

    @Override
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        StreamSocket to = openSocket("write");
        untouched = false;
        boolean inPlace = parts[0].isDirect() && (count == 1 || parts[0].remaining() >= WORTH_A_CALL);
        MemorySegment from = inPlace
                ? MemorySegment.ofBuffer(parts[0])
                : Objects.requireNonNull(shared).asSlice(0, GATHERED_BYTES);
        int length = inPlace ? parts[0].remaining() : ByteStream.gather(parts, count, from);
        try {
            int written = to.write(from, 0, length);
            counters.add(Counter.BYTES_SENT, written);
            counters.add(Counter.TCP_BYTES_SENT, written);
            blocked = written == 0;
            watch();
            return written;
        } catch (FabricException e) {
            // What the peer sent before it went can still be read.
            throw lost(e);
        }
    }

    @Override
    public void consumed(int bytes) {
        unread -= bytes;
        resumeIfWanted();
    }

    @Override
    public void setPaused(boolean value) {
        paused = value;
        if (firstBytes != null) {
            deliverFirst(firstBytes);
        }
        resumeIfWanted();
    }

    @Override
    public boolean needsLinger() {
        return false;
    }

    @Override
    public @Nullable HawserException loss() {
        return null;
    }

    @Override
    public void shutdownOutput() throws HawserException {
        try {
            untouched = false;
            openSocket("shutdown").shutdownOutput();
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    @Override
    public void abort() {
        try {
            if (isOpen()) {
                Objects.requireNonNull(socket).handle().resetOnClose();
            }
        } catch (FabricException | RuntimeException | Error e) {
            loop().errors().report("a socket could not be reset, and is closed instead", e);
        }
        close();
    }

    @Override
    protected void release() {
        if (shared != null) {
            shared = null;
            resources.socketBuffers().leave();
            resources.onIdle().run();
            counters.addEnd(true, closingNs());
        }
    }

    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, which ends its connection", error);
        fail(Failures.internal("the connection to " + Addresses.format(remote), error));
    }

    @Override
    public void evict(String why) {
        fail(new HawserException.Lost("the connection to " + Addresses.format(remote) + " " + why, null));
    }

    @Override
    protected String detail() {
        return transport.detail();
    }

    private StreamSocket openSocket(String operation) throws HawserException {
        if (!isOpen()) {
            throw Failures.during(
                    operation,
                    failure != null ? failure : new HawserException.Closed("the connection is closed", null));
        }
        return Objects.requireNonNull(socket).handle();
    }

    private boolean wantsRead() {
        return !paused && unread == 0;
    }

    private void resumeIfWanted() {
        if (ignoringInput && wantsRead()) {
            ignoringInput = false;
            try {
                watch();
            } catch (FabricException e) {
                fail(lost(e));
            }
        }
    }

    private void watch() throws FabricException {
        int input = !ignoringInput ? Poller.READABLE : hungUp ? 0 : Poller.HUNG_UP;
        int wanted = (inputEnded ? 0 : input) | (blocked ? Poller.WRITABLE : 0);
        if (wanted == interest || !isOpen()) {
            return;
        }
        HandleOwner<StreamSocket> held = Objects.requireNonNull(socket);
        if (wanted == 0) {
            held.unwatch();
        } else if (interest == 0) {
            held.watch(wanted, ready -> guarded(() -> onReady(ready)));
        } else {
            held.interest(wanted);
        }
        interest = wanted;
    }

    private void onReady(int ready) {
        loop().socketsBusy();
        try {
            if ((ready & Poller.HUNG_UP) != 0) {
                hungUp = true;
                events.onHangUp();
            }
            if ((ready & Poller.READABLE) != 0) {
                read();
            }
            if ((ready & Poller.WRITABLE) != 0) {
                blocked = false;
                events.onWritable();
            }
            watch();
        } catch (FabricException e) {
            fail(lost(e));
        }
    }

    private void read() throws FabricException {
        MemorySegment into = Objects.requireNonNull(shared);
        if (lateHello != null && !readStart(into, lateHello)) {
            return;
        }
        if (!wantsRead()) {
            ignoringInput = true;
            return;
        }
        int size = (int) Math.min(into.byteSize(), events.readSize());
        int count = Objects.requireNonNull(socket).handle().read(into, 0, size);
        if (count < 0) {
            inputEnded = true;
            events.onInputEnded(null);
        } else {
            deliver(into, count);
        }
    }

    /** Reads no further than the magic would reach. Returns true once the input is known to be an ordinary peer's. */
    private boolean readStart(MemorySegment into, LateHello policy) throws FabricException {
        HandleOwner<StreamSocket> held = Objects.requireNonNull(socket);
        MemorySegment.copy(MemorySegment.ofArray(ControlCodec.magic()), 0, into, 0, matched);
        int count = held.handle().read(into, matched, ControlCodec.MAGIC_LENGTH - matched);
        if (count < 0 && matched > 0) {
            fail(endedBecause("it hung up within what looks like Hawser's hello"));
            return false;
        }
        matched += Math.max(count, 0);
        if (count < 0 || !ControlCodec.startsWithMagic(into, matched)) {
            lateHello = null;
            deliverFirst(into.asSlice(0, matched).toArray(ValueLayout.JAVA_BYTE));
            return isOpen();
        }
        if (matched == ControlCodec.MAGIC_LENGTH) {
            if (policy.take(held, untouched)) {
                inputEnded = true;
                events.onInputEnded(null);
            }
            fail(endedBecause("it speaks Hawser, but showed that only after it had been taken for an ordinary peer"));
        }
        return false;
    }

    private HawserException endedBecause(String why) {
        return new HawserException.Lost(
                "the plain TCP connection to " + Addresses.format(remote) + " ended: " + why, null);
    }

    private void deliverFirst(byte[] bytes) {
        firstBytes = paused ? bytes : null;
        if (!paused) {
            deliver(MemorySegment.ofArray(bytes), bytes.length);
        }
    }

    private void deliver(MemorySegment from, int length) {
        unread += length;
        counters.add(Counter.BYTES_RECEIVED, length);
        counters.add(Counter.TCP_BYTES_RECEIVED, length);
        events.onBytes(from, 0, length);
    }

    private HawserException lost(FabricException error) {
        String message = "the connection to " + Addresses.format(remote) + " was lost: " + error.getMessage();
        return Errno.isShortage(error.errno())
                ? new HawserException.Limit(message, null)
                : new HawserException.Lost(message, null);
    }

    private void fail(HawserException error) {
        failure = error;
        close();
        if (!inputEnded) {
            inputEnded = true;
            events.onInputEnded(error);
        }
        events.onWritable();
    }
}
