package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The base of listening and connecting ids. It delivers their events, and treats each call as out of turn unless a
 * subclass overrides it.
 */
abstract class CmHandle extends SimHandle implements CmId {
    private static final long REPEAT_NS = 30_000;
    private static final Set<CmEvent.Kind> TERMINAL = EnumSet.of(
            CmEvent.Kind.DISCONNECTED, CmEvent.Kind.REJECTED, CmEvent.Kind.UNREACHABLE, CmEvent.Kind.DEVICE_REMOVAL);

    final SimCmChannel channel;
    final int trafficClass;
    private boolean eventsStopped;

    CmHandle(SimProcess process, Kind kind, SimCmChannel channel, int trafficClass) {
        super(process, kind, channel);
        this.channel = channel;
        this.trafficClass = trafficClass;
    }

    /** Returns the port that it is bound to, if any. */
    abstract @Nullable Port boundTo();

    /** Called when the application has fetched an event of this id. */
    void fetched(CmEvent.Kind kind) {}

    final void raise(CmEvent.Kind kind, int status) {
        raise(kind, status, new byte[0]);
    }

    final void raise(CmEvent.Kind kind, int status, byte[] data) {
        add(kind, status, data);
        if (TERMINAL.contains(kind) && world.strikes(Hazard.REPEATED_EVENT)) {
            world.hardwareAfter(world.latencyNs(REPEAT_NS), () -> add(kind, status, data));
        }
    }

    /** Drops this id's pending and future events, because its close has begun. */
    final void stopEvents() {
        eventsStopped = true;
        channel.withdraw(this);
    }

    private void add(CmEvent.Kind kind, int status, byte[] data) {
        Port port = boundTo();
        if (!eventsStopped && (port == null || !port.device().losesCmEvent(kind))) {
            channel.add(this, kind, status, data, null);
        }
    }

    final FabricException outOfTurn(Call call) {
        return misuse(call, Errno.EINVAL, "called out of turn");
    }

    @Override
    public final String deviceName() {
        Port port = boundTo();
        return port == null ? "" : port.device().name();
    }

    @Override
    public void resolveAddress(InetAddress from, InetSocketAddress to, int timeoutMs) throws FabricException {
        throw outOfTurn(Call.CM_RESOLVE_ADDRESS);
    }

    @Override
    public void resolveRoute(int timeoutMs) throws FabricException {
        throw outOfTurn(Call.CM_RESOLVE_ROUTE);
    }

    @Override
    public void connect(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        throw outOfTurn(Call.CM_CONNECT);
    }

    @Override
    public void ready(QueuePairHandle queuePair, CmTuning tuning) throws FabricException {
        throw outOfTurn(Call.CM_ATTRIBUTES);
    }

    @Override
    public void accept(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        throw outOfTurn(Call.CM_ACCEPT);
    }

    @Override
    public void disconnect() throws FabricException {
        throw outOfTurn(Call.CM_DISCONNECT);
    }

    @Override
    public void reject(byte[] data) throws FabricException {
        throw outOfTurn(Call.CM_REJECT);
    }

    @Override
    public void establish() throws FabricException {
        throw outOfTurn(Call.CM_ESTABLISH);
    }
}
