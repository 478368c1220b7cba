package dev.hawser.spi.verbs;

import dev.hawser.Option;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.rdma.DirectSetup;
import dev.hawser.internal.rdma.ForeignQueuePair;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Endpoint;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A reliable connected queue pair, for SENDs and receives. Requests are staged, and then posted together. Completions
 * are still reported while the queue pair closes.
 *
 * <p>If the peer has no receive posted, the device retries a SEND for ever. So {@link Events#onStall} is called when
 * SENDs are outstanding and none has completed for the peer-timeout.
 */
public final class WireQueuePair {
    /** What a queue pair tells its user. */
    public interface Events {
        /** The oldest receive has been filled. */
        void onReceive(int length);

        /** The oldest SEND has completed. Call {@link #post} in this turn, which restarts the stall timer. */
        void onSent();

        /** A request has failed. {@link #onFailure} follows, unless this callback closes the queue pair. */
        void onRequestFailed(RequestFailure kind, String description);

        /**
         * A fault is closing the queue pair. {@code byPeer} is true if the cause may be that the peer closed its own.
         */
        void onFailure(String cause, boolean byPeer);

        void onStall(String why);

        /** The device no longer accesses any memory for this queue pair. Called once, after every other event. */
        default void onReclaimed() {}
    }

    /**
     * RDMA-CM's events. Each callback runs before the engine acts on the event. If the callback closes the queue pair,
     * the engine does not act on it.
     */
    public interface CmEvents {
        /** The server has accepted a dial, with this private data. */
        void onAccepted(byte[] data, InetSocketAddress local);

        /** The queue pair can send. */
        void onEstablished();

        void onRejected(byte[] data, String description);

        void onUnreachable(String description);

        void onDisconnected(String description);
    }

    /** Why a request failed. */
    public enum RequestFailure {
        /** The peer's SEND did not fit this end's receive. */
        OVERRUN,
        OVERRUN_AT_PEER,
        OTHER
    }

    /** What the peer needs to connect without RDMA-CM. The GID is held as the IP address with the same bytes. */
    public record Address(int lid, int number, int psn, InetAddress gid) {}

    final ForeignQueuePair queuePair;
    private final Events events;
    private final Entry.Alarm stall;
    private final long stallNs;
    private @Nullable CmEvents cmEvents;
    private boolean dialling;
    private boolean sending;

    /**
     * Creates a child of {@code owner}, which closes it at the latest when it closes itself. Call {@link #open} next.
     */
    public WireQueuePair(Entry owner, DevicePort port, int sendDepth, int receiveDepth, Events events) {
        WireHost host = owner.host();
        this.events = events;
        this.stallNs = host.nanos(Option.PEER_TIMEOUT);
        this.stall = owner.alarm(() -> events.onStall("it has taken nothing for " + Units.time(stallNs)
                + " (the peer-timeout); it is frozen, or not reading"));
        this.queuePair = owner.owner.adopt(new ForeignQueuePair(
                port.port, sendDepth, receiveDepth, host.options(), (int) host.resources.random(), new EngineEvents()));
    }

    /** Creates the queue pair on the device. Receives can be posted from then on. */
    public void open() throws WireException {
        WireException.run(queuePair::open);
    }

    /** Returns a small buffer that belongs to this queue pair until the queue pair has been destroyed. */
    public WireBuffer reserveBuffer() throws WireException {
        return new WireBuffer(WireException.get(queuePair::reserveBuffer));
    }

    /** Returns a buffer of at least this size, which the caller must release. */
    public WireBuffer takeBuffer(int bytes) throws WireException {
        return new WireBuffer(
                WireException.get(() -> queuePair.local().device().takeBuffer(bytes, PinBudget.Need.ESSENTIAL)));
    }

    public Address address() {
        Endpoint own = queuePair.endpoint();
        return new Address(own.lid(), own.number(), own.psn(), own.gid().toAddress());
    }

    /**
     * Connects without RDMA-CM, and runs {@code connected}, now or later, when the queue pair can send.
     *
     * @param justReached an IP address at which the peer was just reached, so that the kernel knows its MAC address
     */
    public void connect(Address peer, int mtu, InetAddress justReached, Runnable connected) throws WireException {
        Endpoint endpoint = new Endpoint(
                queuePair.endpoint().infiniband(),
                false,
                true,
                peer.lid(),
                peer.number(),
                peer.psn(),
                Gid.of(peer.gid()),
                mtu,
                0,
                0);
        WireException.run(
                () -> new DirectSetup(Optional.of(Gid.of(justReached))).connect(queuePair, endpoint, connected));
    }

    /** Connects through RDMA-CM. */
    public void dial(InetAddress from, InetSocketAddress to, byte[] data, CmEvents listener) throws WireException {
        cmEvents = listener;
        dialling = true;
        WireException.run(() -> queuePair.dial(from, to, data, listener::onEstablished));
    }

    /** Answers a request through RDMA-CM. */
    public void accept(ConnectRequest request, byte[] data, CmEvents listener) {
        cmEvents = listener;
        request.request.accept(queuePair, data);
    }

    /** Sends RDMA-CM's disconnect now, rather than after the close has flushed the queue pair. */
    public void disconnect() {
        queuePair.disconnect();
    }

    public boolean isIwarp() {
        return queuePair.isIwarp();
    }

    public boolean canSend() {
        return queuePair.canSend();
    }

    /** Returns how many SENDs have not completed. */
    public int outstanding() {
        return queuePair.outstanding();
    }

    public void stageReceive(WireBuffer buffer, int offset, int length) {
        queuePair.stageReceive(buffer.chunk, offset, length);
    }

    /** The range may be empty. */
    public void stageSend(WireBuffer buffer, int offset, int length) {
        queuePair.stageBuffer(buffer.chunk, offset, length);
    }

    public void stageEmptySend() {
        queuePair.stageEmpty();
    }

    /** Posts the staged receives, before the queue pair is connected. */
    public void postFirstReceives() throws WireException {
        WireException.run(queuePair::post);
    }

    /** Posts what is staged. A failure goes to {@link Events#onFailure}. */
    public void post() {
        queuePair.postOrFail();
        if (!sending && queuePair.isOpen() && queuePair.outstanding() > 0) {
            sending = true;
            stall.after(stallNs);
        }
    }

    public void close() {
        stall.cancel();
        queuePair.close();
    }

    public boolean isClosed() {
        return queuePair.isClosed();
    }

    public void whenClosed(Runnable action) {
        queuePair.whenClosed(action);
    }

    private final class EngineEvents implements ForeignQueuePair.Events {
        @Override
        public void onReceive(int length) {
            events.onReceive(length);
        }

        @Override
        public void onSendsDone() {
            sending = false;
            stall.cancel();
            events.onSent();
        }

        @Override
        public void onBadStatus(int status) {
            if (status != WorkStatus.FLUSHED) {
                events.onRequestFailed(
                        WorkStatus.isOverrun(status)
                                ? RequestFailure.OVERRUN
                                : WorkStatus.isOverrunAtPeer(status)
                                        ? RequestFailure.OVERRUN_AT_PEER
                                        : RequestFailure.OTHER,
                        WorkStatus.describe(status));
            }
        }

        @Override
        public void onFailure(String cause, boolean byPeer) {
            events.onFailure(cause, byPeer);
        }

        @Override
        public void onReclaimed() {
            events.onReclaimed();
        }

        @Override
        public void onCmEvent(CmEvent event) {
            CmEvents to = Objects.requireNonNull(cmEvents);
            switch (event.kind()) {
                case CONNECT_RESPONSE, ESTABLISHED -> {
                    if (dialling) {
                        to.onAccepted(event.data(), event.id().localAddress());
                    } else {
                        to.onEstablished();
                    }
                }
                case REJECTED -> {
                    if (!dialling || !ForeignQueuePair.isStale(event)) {
                        to.onRejected(event.data(), ForeignQueuePair.describe(event));
                    }
                }
                case ADDR_ERROR, ROUTE_ERROR, UNREACHABLE, CONNECT_ERROR ->
                    to.onUnreachable(ForeignQueuePair.describe(event));
                case DISCONNECTED -> to.onDisconnected(ForeignQueuePair.describe(event));
                default -> {}
            }
        }
    }
}
