package dev.hawser.spi.eventloop;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.ByteStream;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.ControlCodec;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The TCP socket of a peer that has not shown that it speaks Hawser. The callback that receives the socket must open
 * it, or it is closed when that callback returns. Once open, it is an entry of the node's ledger.
 */
public final class PlainSocket {
    /** What an open socket tells its user, from within the engine. */
    public interface Events {
        /** If this throws, {@link #onFailure} follows. */
        void onReady(boolean readable, boolean writable, boolean hungUp) throws HawserException;

        /** The socket cannot go on, and the user must close it. */
        void onFailure(HawserException error);
    }

    private static final int GATHERED_BYTES = 64 * 1024;

    /** From this size on, writing a part with its own system call is cheaper than copying it to join the others. */
    private static final int MIN_IN_PLACE_BYTES = 16 * 1024;

    private final NodeServices node;
    private final LoopResources resources;
    private final PlainPeerPolicy.PlainPeer peer;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final @Nullable ListeningPort listener;
    private HandleOwner<StreamSocket> socket;
    private @Nullable Entry entry;
    private @Nullable MemorySegment buffer;

    /** Null unless the socket was opened as a connection. */
    private volatile @Nullable Counters counters;

    private int interest;

    PlainSocket(
            NodeServices node,
            PlainPeerPolicy.PlainPeer peer,
            InetSocketAddress local,
            @Nullable ListeningPort listener) {
        this.node = node;
        this.resources = node.firstLoop();
        this.peer = peer;
        this.socket = peer.socket();
        this.local = local;
        this.remote = socket.handle().remoteAddress();
        this.listener = listener;
    }

    /** Returns the bytes with which each end of a Hawser connection begins. */
    public static byte[] magic() {
        return ControlCodec.magic();
    }

    public InetSocketAddress localAddress() {
        return local;
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    /** Returns the peer's address, for messages. */
    public String peer() {
        return Addresses.format(remote);
    }

    /** Returns both addresses, for people. */
    public String describe() {
        return Addresses.format(local) + " to " + peer();
    }

    /** Returns what the handshake has read from the socket already. */
    public byte[] firstBytes() {
        return peer.heard();
    }

    /**
     * Returns whether the handshake gave up on the peer only because the whole {@link #magic} did not arrive in time.
     */
    public boolean wasSilent() {
        return peer.evidence() == PlainPeerPolicy.Evidence.SILENCE;
    }

    /** Returns whether the handshake gave up on the peer because it hung up. */
    public boolean hasHungUp() {
        return peer.evidence() == PlainPeerPolicy.Evidence.HANG_UP;
    }

    /**
     * Opens the socket as a connection, which the node's counters include, and starts reading. If this throws, the
     * socket is closed.
     */
    public void openAsConnection(Events events) throws HawserException {
        open("plain-connection", events);
        Counters opened = new Counters(resources.counters());
        counters = opened;
        opened.addOpening();
    }

    /** Like {@link #openAsConnection}, for a socket that only finds out what the peer speaks. It is not counted. */
    public void openAsProbe(Events events) throws HawserException {
        open("probe", events);
    }

    public boolean isOpen() {
        return entry != null && entry.isOpen();
    }

    /** Any thread may ask. */
    public long count(Counter counter) {
        Counters counted = counters;
        return counted == null ? 0 : counted.get(counter);
    }

    /** Chooses what {@link Events#onReady} reports. While input is watched, a hang-up is reported too. */
    public void watch(boolean input, boolean output, boolean hangUp) throws HawserException {
        try {
            setInterest((input ? Poller.READABLE : hangUp ? Poller.HUNG_UP : 0) | (output ? Poller.WRITABLE : 0));
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    /**
     * Returns the memory that {@link #read} fills. All sockets of the loop share it, so its content is valid only until
     * the caller returns to the loop.
     */
    public MemorySegment buffer() {
        return Objects.requireNonNull(buffer);
    }

    /**
     * Reads at most {@code maxBytes} into the {@link #buffer} at {@code offset}. Returns the number of bytes read,
     * which may be 0, or -1 at the end of the stream.
     */
    public int read(int offset, int maxBytes) throws HawserException {
        try {
            return socket.handle().read(buffer(), offset, (int) Math.min(maxBytes, buffer().byteSize() - offset));
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    /**
     * Writes from the first {@code count} parts, without moving their positions. Returns the number of bytes written,
     * which may be 0.
     */
    public int write(ByteBuffer[] parts, int count) throws HawserException {
        boolean inPlace = parts[0].isDirect() && (count == 1 || parts[0].remaining() >= MIN_IN_PLACE_BYTES);
        MemorySegment from = inPlace ? MemorySegment.ofBuffer(parts[0]) : buffer().asSlice(0, GATHERED_BYTES);
        int length = inPlace ? parts[0].remaining() : ByteStream.gather(parts, count, from);
        try {
            int written = socket.handle().write(from, 0, length);
            count(Counter.BYTES_SENT, Counter.TCP_BYTES_SENT, written);
            return written;
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    public void shutdownOutput() throws HawserException {
        try {
            socket.handle().shutdownOutput();
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    /** Makes the close reset the connection, which also frees the local port at once. The socket need not be open. */
    public void resetOnClose() {
        try {
            socket.handle().resetOnClose();
        } catch (FabricException | RuntimeException | Error e) {
            resources.loop().errors().report("a socket could not be reset, and is closed instead", e);
        }
    }

    /**
     * Returns the socket to its listener to continue the handshake, for a client that has sent the whole {@link #magic}
     * after all.
     */
    public void returnToListener() throws HawserException {
        try {
            Objects.requireNonNull(listener).takeBack(socket);
        } catch (FabricException e) {
            throw lost(e);
        }
    }

    /** Runs an action after a delay, unless the socket has closed by then. */
    public void after(long delayNs, Runnable action) {
        Objects.requireNonNull(entry).timer(action).after(delayNs);
    }

    public void close() {
        Objects.requireNonNull(entry).close();
    }

    /** Runs an action once everything has been released, or at once if the socket was never opened. */
    public void whenClosed(Runnable action) {
        if (entry == null) {
            action.run();
        } else {
            entry.whenClosed(action);
        }
    }

    private void open(String kind, Events events) throws HawserException {
        Entry opening = new Entry(kind, events);
        entry = opening;
        try {
            HandleOwner<StreamSocket> taken = node.links().tryAdopt(opening) ? socket.passTo(opening) : null;
            if (taken == null) {
                throw HandleOwner.socketGone();
            }
            socket = taken;
            socket.handle().keepAlive();
            buffer = resources.socketBuffers().join();
            setInterest(Poller.READABLE);
        } catch (FabricException e) {
            close();
            throw Failures.opening("the connection to " + peer() + " could not start", e);
        } catch (RuntimeException | Error e) {
            close();
            throw internal(e);
        }
    }

    private void setInterest(int wanted) throws FabricException {
        if (wanted == interest || !isOpen()) {
            return;
        }
        if (wanted == 0) {
            socket.unwatch();
        } else if (interest == 0) {
            socket.watch(wanted, Objects.requireNonNull(entry)::onReady);
        } else {
            socket.interest(wanted);
        }
        interest = wanted;
    }

    /** Counts bytes that have been given to the user of the socket. */
    public void countReceived(int bytes) {
        count(Counter.BYTES_RECEIVED, Counter.TCP_BYTES_RECEIVED, bytes);
    }

    private void count(Counter payload, Counter onTcp, int bytes) {
        Counters counted = counters;
        if (counted != null) {
            counted.add(payload, bytes);
            counted.add(onTcp, bytes);
        }
    }

    private HawserException lost(FabricException error) {
        String message = "the connection to " + peer() + " was lost: " + error.getMessage();
        return Errno.isShortage(error.errno())
                ? new HawserException.Limit(message, null)
                : new HawserException.Lost(message, null);
    }

    private HawserException internal(Throwable error) {
        resources.loop().errors().report("internal error, which ends its connection", error);
        return Failures.internal("the connection to " + peer(), error);
    }

    /** The socket's owner in the node's tree. */
    private final class Entry extends Owner implements Evictable {
        private final Events events;

        Entry(String kind, Events events) {
            super(resources.loop(), kind);
            this.events = events;
        }

        void onReady(int ready) {
            loop().socketsBusy();
            try {
                events.onReady(
                        (ready & Poller.READABLE) != 0, (ready & Poller.WRITABLE) != 0, (ready & Poller.HUNG_UP) != 0);
            } catch (HawserException e) {
                guarded(() -> events.onFailure(e));
            } catch (Throwable e) {
                crash(e);
            }
        }

        @Override
        public void evict(String why) {
            events.onFailure(new HawserException.Lost("the connection to " + peer() + " " + why, null));
        }

        @Override
        protected void crashed(Throwable error) {
            events.onFailure(internal(error));
        }

        @Override
        protected void release() {
            if (buffer != null) {
                buffer = null;
                resources.socketBuffers().leave();
                resources.trimLater();
                Counters counted = counters;
                if (counted != null) {
                    counted.addEnd(true, closingNs());
                }
            }
        }

        @Override
        protected String detail() {
            return describe();
        }
    }
}
