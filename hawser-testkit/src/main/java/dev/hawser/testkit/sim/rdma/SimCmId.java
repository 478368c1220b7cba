package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.Sleeper;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One side's id for a connection. A call that the events seen so far do not allow is a violation. A call that is
 * invalid only because of something that the peer or the device has done since merely fails.
 */
final class SimCmId extends CmHandle {
    private enum Step {
        IDLE,
        WAITING,
        ADDRESS_KNOWN,
        ROUTE_KNOWN,
        REQUESTED,
        ANSWERED,
        READY,
        DONE
    }

    private static final long LOOK_UP_NS = 10_000;
    private static final int DIALER_PORT = 50_000;

    private final boolean dialer;
    private Step step;
    private @Nullable Port port;
    private @Nullable InetAddress source;
    private @Nullable InetSocketAddress target;
    private @Nullable CmExchange exchange;

    /** On iWARP: the application has not seen how its connect or accept ended. */
    private boolean pending;

    private boolean inCall;

    /** {@code request} is null for the connecting side. */
    SimCmId(SimProcess process, SimCmChannel channel, int trafficClass, @Nullable CmExchange request) {
        super(process, Kind.CM_ID, channel, trafficClass);
        this.dialer = request == null;
        this.step = dialer ? Step.IDLE : Step.REQUESTED;
        this.exchange = request;
        channel.network.ids.add(this);
        if (request != null) {
            port = request.acceptor.port;
            request.acceptor.bind(this);
        }
    }

    @Nullable
    CmExchange exchange() {
        return exchange;
    }

    boolean isOn(Device device) {
        return port != null && port.device() == device;
    }

    @Override
    @Nullable
    Port boundTo() {
        return port;
    }

    @Override
    void fetched(CmEvent.Kind kind) {
        pending &= kind == CmEvent.Kind.DEVICE_REMOVAL;
        step = switch (kind) {
            case ADDR_RESOLVED -> Step.ADDRESS_KNOWN;
            case ROUTE_RESOLVED -> Step.ROUTE_KNOWN;
            case CONNECT_RESPONSE -> Step.ANSWERED;
            // On iWARP another thread may be about to connect, and cannot know of the removal, so connect
            // stays allowed.
            case DEVICE_REMOVAL ->
                step == Step.ROUTE_KNOWN && Objects.requireNonNull(port).isIwarp() ? step : Step.DONE;
            default -> Step.DONE;
        };
    }

    @Override
    public InetSocketAddress localAddress() {
        return address(dialer);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return address(!dialer);
    }

    private InetSocketAddress address(boolean ofDialer) {
        if (!ofDialer) {
            return Objects.requireNonNull(exchange == null ? target : exchange.target);
        }
        return new InetSocketAddress(exchange == null ? source : exchange.dialer.address, DIALER_PORT);
    }

    @Override
    public void resolveAddress(InetAddress from, InetSocketAddress to, int timeoutMs) throws FabricException {
        begin(Call.CM_RESOLVE_ADDRESS, step == Step.IDLE);
        Port local = channel.localPort(Call.CM_RESOLVE_ADDRESS, from);
        port = local;
        source = from;
        target = to;
        Port remote = channel.network.fabric.portOf(to.getAddress());
        lookUp(
                remote != null && local.carriesTraffic() && remote.carriesTraffic(),
                CmEvent.Kind.ADDR_RESOLVED,
                CmEvent.Kind.ADDR_ERROR,
                timeoutMs);
    }

    @Override
    public void resolveRoute(int timeoutMs) throws FabricException {
        begin(Call.CM_RESOLVE_ROUTE, step == Step.ADDRESS_KNOWN);
        lookUp(
                Objects.requireNonNull(port).carriesTraffic(),
                CmEvent.Kind.ROUTE_RESOLVED,
                CmEvent.Kind.ROUTE_ERROR,
                timeoutMs);
    }

    private void lookUp(boolean works, CmEvent.Kind success, CmEvent.Kind failure, int timeoutMs) {
        step = Step.WAITING;
        world.hardwareAfter(
                works ? world.latencyNs(LOOK_UP_NS) : timeoutMs * 1_000_000L,
                () -> raise(works ? success : failure, works ? 0 : -Errno.ETIMEDOUT));
    }

    @Override
    public void connect(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        begin(Call.CM_CONNECT, step == Step.ROUTE_KNOWN);
        checkDepths(Call.CM_CONNECT, oneSided);
        Port local = Objects.requireNonNull(port);
        SimQueuePair queuePair = queuePair(Call.CM_CONNECT, queuePairNumber);
        Sleeper caller = local.isIwarp() ? sleeper(Call.CM_CONNECT) : null;
        CmExchange started = new CmExchange(
                channel.network, new CmSide(local, Objects.requireNonNull(source)), Objects.requireNonNull(target));
        started.dialer.say(data);
        exchange = started;
        step = Step.WAITING;
        started.dialer.bind(this);
        started.dialer.announced = oneSided;
        started.use(started.dialer, queuePair);
        pending = caller != null;
        started.request(caller);
        if (caller != null) {
            inCall = true;
            caller.sleep();
            inCall = false;
            if (started.connectErrno() != 0) {
                pending = false;
                throw process.failure(Call.CM_CONNECT, started.connectErrno());
            }
        }
    }

    @Override
    public void ready(QueuePairHandle queuePair, CmTuning tuning) throws FabricException {
        begin(Call.CM_ATTRIBUTES, step == Step.REQUESTED || step == Step.ANSWERED);
        CmExchange with = Objects.requireNonNull(exchange);
        ((SimQueuePair) queuePair).allow(tuning.oneSided().access());
        if (!Objects.requireNonNull(port).isIwarp()) {
            CmSide own = side();
            own.connect((SimQueuePair) queuePair, with.other(own), trafficClass, tuning);
        }
        step = Step.READY;
    }

    @Override
    public void accept(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        begin(Call.CM_ACCEPT, step == Step.READY && !dialer);
        checkDepths(Call.CM_ACCEPT, oneSided);
        side().announced = oneSided;
        side().say(data);
        Objects.requireNonNull(exchange).accept(queuePair(Call.CM_ACCEPT, queuePairNumber));
        pending = Objects.requireNonNull(port).isIwarp();
        step = Step.DONE;
    }

    @Override
    public void disconnect() throws FabricException {
        enter(Call.CM_DISCONNECT);
        if (step != Step.DONE || exchange == null || side().port.isIwarp()) {
            throw outOfTurn(Call.CM_DISCONNECT);
        }
        exchange.leave(side());
    }

    @Override
    public void reject(byte[] data) throws FabricException {
        begin(Call.CM_REJECT, !dialer && step != Step.DONE);
        side().say(data);
        step = Step.DONE;
        Objects.requireNonNull(exchange).leave(side());
    }

    @Override
    public void establish() throws FabricException {
        begin(Call.CM_ESTABLISH, step == Step.READY && dialer);
        step = Step.DONE;
        Objects.requireNonNull(exchange).establish();
    }

    private void begin(Call call, boolean inTurn) throws FabricException {
        enter(call);
        if (!inTurn || inCall) {
            throw outOfTurn(call);
        }
        if (port != null && port.device().isRemoved()) {
            throw process.failure(call, Errno.ENODEV);
        }
        if (exchange != null && side().isOver()) {
            throw process.failure(call, Errno.EINVAL);
        }
    }

    private void checkDepths(Call call, OneSided oneSided) throws FabricException {
        int most = Objects.requireNonNull(port).device().profile().reads();
        if (Math.min(oneSided.readsServed(), oneSided.readsIssued()) < 0
                || Math.max(oneSided.readsServed(), oneSided.readsIssued()) > most) {
            throw misuse(call, Errno.EINVAL, oneSided + " does not suit the device");
        }
    }

    private CmSide side() {
        CmExchange with = Objects.requireNonNull(exchange);
        return dialer ? with.dialer : with.acceptor;
    }

    private SimQueuePair queuePair(Call call, int number) throws FabricException {
        SimQueuePair found = Objects.requireNonNull(port).device().queuePair(number);
        if (found == null || !process.handles().contains(found)) {
            throw misuse(call, Errno.EINVAL, "this process has no queue pair " + number + " on " + port);
        }
        if (found.hasFailed() && port.isIwarp()) {
            throw process.failure(call, Errno.EINVAL);
        }
        return found;
    }

    private Sleeper sleeper(Call call) throws FabricException {
        Sleeper caller = Sleeper.current();
        if (caller == null) {
            throw misuse(call, Errno.EINVAL, "would block a thread that was not offloaded");
        }
        return caller;
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        if (inCall) {
            throw misuse(call, Errno.EBUSY, "closed while another thread is still in its connect");
        }
        if (pending) {
            Sleeper caller = sleeper(call);
            stopEvents();
            side().awaitOutcome(caller);
        }
    }

    @Override
    protected void release() {
        stopEvents();
        channel.network.ids.remove(this);
        if (exchange != null) {
            exchange.leave(side());
        }
    }
}
