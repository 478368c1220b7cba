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

/** One connection's remote memory in both directions, which comes into being when either end first uses it. */
public final class RemoteMemory extends Owner {
    private final ConnectionServices connection;
    private final StreamContext context;
    private final ServiceStream service;
    private final PendingRequests requests;
    private final Initiator initiator;
    private final Target target;

    /** {@code context} is that of the application's streams. It does nothing until it is adopted and started. */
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

    /** From any thread. */
    public Exposure expose(Owner lease, Region region, Access access) throws HawserException {
        return ExposureState.open(target, lease, RegionView.of(region, this), connection.random(), access);
    }

    /** From any thread. What {@code handler} throws aborts the connection. */
    public void transfer(List<Transfer> batch, long timeoutNs, TransferHandler handler) throws HawserException {
        var _ = initiator.submit(batch, timeoutNs, handler);
    }

    /** From any thread. {@code after} runs on the loop once all bytes are in place. */
    public TransferFuture transfer(List<Transfer> batch, long timeoutNs, TransferFuture.AfterSuccess after)
            throws HawserException {
        return new TransferFuture(initiator, batch, timeoutNs, after);
    }

    /** From any thread. */
    public CompletableFuture<Duration> renew(long lease, long timeoutNs) {
        return requests.renew(lease, timeoutNs);
    }

    /** An RDMA path has gone. On iWARP nothing else would tell the queue pairs beside it. */
    public void onRailDown(int rail) {
        for (Owner child : children()) {
            if (child instanceof OneSidedChannel<?> channel) {
                channel.onRailDown(rail);
            }
        }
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

    /** Aborts the connection for what the application's handler threw. */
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
                long lifeNs = connection.renew(ServiceRequests.subject(message));
                service.reply(lifeNs == 0 ? ServiceRequests.Verdict.UNKNOWN : ServiceRequests.Verdict.DONE, lifeNs);
            }
            default -> onSetUp(ServiceCodec.decode(message.toByteArray()));
        }
    }

    private void onSetUp(Service message) throws Violation {
        switch (message) {
            case Service.Open open -> target.onOpen(open.offer());
            case Service.Drop _ -> target.onDrop();
            case Service.Bind bind -> target.onBind(bind.key());
            case Service.Opened opened -> initiator.channel().onOpened(opened.answer());
            case Service.Dropped dropped -> initiator.channel().onDropped(dropped);
            case Service.Bound bound -> initiator.channel().onBound(bound);
            case Service.Unbound unbound -> initiator.channel().onUnbound(unbound.key());
        }
    }
}
