package dev.hawser.internal.remote;

import dev.hawser.Access;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.Stream;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One connection's remote memory in both directions. It is created when either end first uses remote memory. */
public final class RemoteMemory extends Owner {
    private final ConnectionServices connection;
    private final StreamContext context;
    private final ServiceStream service;
    private final PendingRequests requests;
    private final Initiator initiator;
    private final Target target;

    /**
     * {@code context} is the context of the application's streams. The new object does nothing until it is adopted
     * and started.
     */
    public RemoteMemory(ConnectionServices connection, StreamContext context, Stream serviceStream) {
        super(context.owner().loop(), "remote-memory");
        this.connection = connection;
        this.context = context;
        this.service = new ServiceStream(this, serviceStream, connection, context);
        this.requests = new PendingRequests(service, context);
        this.initiator = new Initiator(this, requests);
        this.target = new Target(this);
    }

    public void start() {
        service.listen(this::onMessage);
    }

    /** Exposes a region to the peer under {@code lease}. Any thread may call it. */
    public Exposure expose(Owner lease, Region region, Access access) throws HawserException {
        return ExposureState.open(target, lease, RegionView.of(region, this), connection.random(), access);
    }

    /** Starts a batch of transfers. Any thread may call it. An exception from {@code handler} aborts the connection. */
    public void transfer(List<Transfer> batch, long timeoutNs, TransferHandler handler) throws HawserException {
        var _ = initiator.submit(batch, timeoutNs, handler);
    }

    /**
     * Starts a batch of transfers. Any thread may call it. {@code after} runs on the loop once all bytes are in place.
     */
    public TransferFuture transfer(List<Transfer> batch, long timeoutNs, TransferFuture.AfterSuccess after)
            throws HawserException {
        return new TransferFuture(initiator, batch, timeoutNs, after);
    }

    /** Asks the peer to renew one of its leases. Any thread may call it. */
    public CompletableFuture<Duration> renew(long lease, long timeoutNs) {
        return requests.renew(lease, timeoutNs);
    }

    /**
     * Fails the one-sided queue pairs on a rail whose RDMA path has gone down. On iWARP they would not notice
     * by themselves.
     */
    public void onRailDown(int rail) {
        for (Owner child : children()) {
            if (child instanceof OneSidedChannel<?> channel) {
                channel.onRailDown(rail);
            }
        }
    }

    /** Returns whether the peer's device may be reaching this end's memory. */
    public boolean isLending() {
        return target.hasChannel();
    }

    ConnectionServices connection() {
        return connection;
    }

    ServiceStream service() {
        return service;
    }

    Options options() {
        return context.options();
    }

    Counters counters() {
        return context.counters();
    }

    String peer() {
        return context.peer();
    }

    /** Aborts the connection because the application's handler threw {@code error}. */
    void handlerFailed(Throwable error) {
        var _ = context.handlerFailed(error);
    }

    @Override
    protected void stop() {
        HawserException reason = connection.endReason();
        initiator.end(reason);
        requests.end(reason);
        target.end();
    }

    @Override
    protected void crashed(Throwable error) {
        connection.crashed(error);
    }

    @Override
    protected String detail() {
        return "with " + context.peer();
    }

    private void onMessage(Message message) throws Violation {
        switch (ServiceRequests.type(message)) {
            case ServiceRequests.READ -> target.read(message);
            case ServiceRequests.WRITE -> target.write(message);
            case ServiceRequests.REPLY -> requests.onReply(message);
            case ServiceRequests.RENEW -> {
                long timeToLiveNs = connection.renew(ServiceRequests.subject(message));
                service.reply(
                        timeToLiveNs == 0 ? ServiceRequests.Verdict.UNKNOWN : ServiceRequests.Verdict.DONE,
                        timeToLiveNs);
            }
            default -> onSetUp(message.toByteArray());
        }
    }

    private void onSetUp(byte[] bytes) throws Violation {
        Service message = ServiceCodec.decode(bytes);
        int rail = ServiceCodec.railOf(bytes);
        switch (message) {
            case Service.Open open -> target.onOpen(rail, open.offer());
            case Service.Drop _ -> target.onDrop(rail);
            case Service.Bind bind -> target.onBind(rail, bind.key());
            case Service.Opened opened -> initiator.channel(rail).onOpened(opened.answer());
            case Service.Dropped dropped -> initiator.channel(rail).onDropped(dropped);
            case Service.Bound bound -> initiator.channel(rail).onBound(bound);
            case Service.Unbound unbound -> initiator.channel(rail).onUnbound(unbound.key());
        }
    }
}
