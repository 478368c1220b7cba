package dev.hawser.internal.remote;

import dev.hawser.Access;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.Stream;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Asks;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.Violation;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One connection's remote memory in both directions, which comes into being when either end first uses it. */
public final class RemoteMemory extends Owner {
    private final Conduit conduit;
    private final StreamContext context;
    private final ServiceStream service;
    private final Requests requests;
    private final Borrower borrower;
    private final Lender lender;

    /** {@code context} is that of the application's streams. It does nothing until it is adopted and started. */
    public RemoteMemory(Conduit conduit, StreamContext context, Stream serviceStream) {
        super(context.owner().loop(), "remote-memory");
        this.conduit = conduit;
        this.context = context;
        this.service = new ServiceStream(this, serviceStream, conduit, context);
        this.requests = new Requests(service, context);
        Shared shared = new Shared(this, conduit, service, context);
        this.borrower = new Borrower(shared, requests);
        this.lender = new Lender(shared);
    }

    /** Returns the context of the service stream, whose limits are the same at both ends whatever the options. */
    public static StreamContext serviceContext(StreamContext context) {
        return ServiceStream.contextBeside(context);
    }

    public void start() {
        service.listen(this::onMessage);
    }

    /** From any thread. */
    public Exposure expose(Owner lease, Region region, Access access) throws HawserException {
        return Exposed.open(lender, lease, RegionView.of(region, this), conduit.random(), access);
    }

    /** From any thread. What {@code handler} throws aborts the connection. */
    public void transfer(List<Transfer> batch, long timeoutNs, TransferHandler handler) throws HawserException {
        var _ = borrower.submit(batch, timeoutNs, handler);
    }

    /** From any thread. {@code after} runs on the loop once all bytes are in place. */
    public Awaited transfer(List<Transfer> batch, long timeoutNs, Awaited.Sequel after) throws HawserException {
        return new Awaited(borrower, batch, timeoutNs, after);
    }

    /** From any thread. */
    public CompletableFuture<Duration> renew(long lease, long timeoutNs) {
        return requests.renew(lease, timeoutNs);
    }

    /** An RDMA path has gone. On iWARP nothing else would tell the queue pairs beside it. */
    public void onRailDown(int rail) {
        children(Channel.class).forEach(channel -> channel.onRailDown(rail));
    }

    @Override
    protected void stop() {
        HawserException reason = conduit.endReason();
        borrower.end(reason);
        requests.end(reason);
        lender.end();
    }

    @Override
    protected void crashed(Throwable error) {
        conduit.crashed(error);
    }

    @Override
    protected String detail() {
        return "with " + context.peer();
    }

    private void onMessage(Message message) throws Violation {
        switch (Asks.type(message)) {
            case Asks.READ -> lender.read(message);
            case Asks.WRITE -> lender.write(message);
            case Asks.REPLY -> requests.onReply(message);
            case Asks.RENEW -> {
                long lifeNs = conduit.renew(Asks.subject(message));
                service.reply(lifeNs == 0 ? Asks.Verdict.UNKNOWN : Asks.Verdict.DONE, lifeNs);
            }
            default -> onSetUp(ServiceCodec.decode(message.toByteArray()));
        }
    }

    private void onSetUp(Service message) throws Violation {
        switch (message) {
            case Service.Open open -> lender.onOpen(open.offer());
            case Service.Drop _ -> lender.onDrop();
            case Service.Bind bind -> lender.onBind(bind.key());
            case Service.Opened opened -> borrower.channel().onOpened(opened.answer());
            case Service.Dropped dropped -> borrower.channel().onDropped(dropped);
            case Service.Bound bound -> borrower.channel().onBound(bound);
            case Service.Unbound unbound -> borrower.channel().onUnbound(unbound.key());
        }
    }
}
