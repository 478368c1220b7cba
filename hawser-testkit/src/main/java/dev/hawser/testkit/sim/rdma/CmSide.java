package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Sleeper;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One kernel's half of a connection through RDMA-CM. It exists before its id is fetched, and after the id is closed.
 */
final class CmSide {
    private static final long WAKE_UP_NS = 5_000;
    private static final int PADDED_BYTES = 56;

    final InetAddress address;
    final int psn;
    Port port;
    /** The one-sided settings of this side's connect or accept. An iWARP driver takes the read depths from them. */
    OneSided announced = OneSided.NONE;

    /** The private data of its connect, accept or reject. */
    byte[] data = {};

    @Nullable
    SimQueuePair queuePair;

    /** The messages that this side has yet to deliver, in order. */
    final Queue<Runnable> outbox = new ArrayDeque<>();

    private final List<Consumer<SimCmId>> early = new ArrayList<>(0);
    private @Nullable SimCmId id;
    private @Nullable Sleeper closer;
    private boolean connected;
    private boolean over;

    CmSide(Port port, InetAddress address) {
        this.port = port;
        this.address = address;
        this.psn = port.device().machine().world().random().nextInt(1 << 24);
    }

    void bind(SimCmId fetched) {
        id = fetched;
        early.forEach(event -> event.accept(fetched));
    }

    boolean hasOpenId() {
        return id != null && !id.isClosed();
    }

    boolean isConnected() {
        return connected;
    }

    boolean isOver() {
        return over;
    }

    /** Sets the private data. Only iWARP carries its length; InfiniBand and RoCE pad it to a fixed size. */
    void say(byte[] privateData) {
        data = Arrays.copyOf(privateData, port.isIwarp() ? privateData.length : PADDED_BYTES);
    }

    void raise(CmEvent.Kind kind, int status) {
        raise(kind, status, new byte[0]);
    }

    void raise(CmEvent.Kind kind, int status, byte[] heard) {
        if (id == null) {
            early.add(fetched -> fetched.raise(kind, status, heard));
        } else {
            id.raise(kind, status, heard);
        }
    }

    void connected() {
        connected = true;
        wakeCloser();
    }

    /** Ends this side, and returns false if it had ended already. On iWARP its queue pair also goes to ERROR. */
    boolean end() {
        if (over) {
            return false;
        }
        over = true;
        wakeCloser();
        if (queuePair != null && port.isIwarp() && !queuePair.hasFailed()) {
            queuePair.enterError();
        }
        return true;
    }

    void end(CmEvent.Kind kind, int status) {
        if (end()) {
            raise(kind, status);
        }
    }

    void awaitOutcome(Sleeper caller) {
        if (!connected && !over) {
            closer = caller;
            caller.sleep();
        }
    }

    private void wakeCloser() {
        if (closer != null) {
            closer.wake(WAKE_UP_NS);
            closer = null;
        }
    }

    /** Moves a queue pair to RTS through calls on the application's thread, as on InfiniBand and RoCE. */
    void connect(SimQueuePair own, CmSide peer, int trafficClass, CmTuning tuning) throws FabricException {
        own.modify(readyToReceive(peer, tuning.trafficClass() == 0 ? trafficClass : tuning.trafficClass(), tuning));
        own.modify(readyToSend(tuning));
    }

    /** Moves the queue pair to RTS as an iWARP driver does. This cannot fail. */
    void connectByDriver(CmSide peer, boolean sendsFirst) {
        // As TCP does, iWARP resends for far longer than anyone waits.
        CmTuning tuning = new CmTuning(0, 0, 64, 1024, 0, 16, 7, 0, announced);
        Objects.requireNonNull(queuePair)
                .connectByDriver(readyToReceive(peer, 0, tuning), readyToSend(tuning), sendsFirst);
    }

    private Transition.ReadyToReceive readyToReceive(CmSide peer, int trafficClass, CmTuning tuning) {
        boolean global = !port.isInfiniband()
                || port.info().grhRequired()
                || peer.port.info().grhRequired();
        Transition.Route route = new Transition.Route(
                port.info().number(),
                peer.port.lid(),
                0,
                global,
                peer.port.gidFor(peer.address).gid(),
                port.gidFor(address).index(),
                tuning.hopLimit(),
                trafficClass,
                tuning.flowLabel());
        int mtu = Math.min(
                tuning.mtu(), Math.min(port.info().mtu(), peer.port.info().mtu()));
        return new Transition.ReadyToReceive(
                route,
                mtu,
                Objects.requireNonNull(peer.queuePair).number(),
                peer.psn,
                tuning.oneSided().readsServed(),
                tuning.rnrTimer());
    }

    private Transition.ReadyToSend readyToSend(CmTuning tuning) {
        return new Transition.ReadyToSend(
                psn,
                tuning.ackTimeout(),
                tuning.retryCount(),
                tuning.rnrRetryCount(),
                tuning.oneSided().readsIssued());
    }
}
