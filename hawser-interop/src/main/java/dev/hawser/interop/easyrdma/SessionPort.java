package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.CmPort;
import dev.hawser.internal.rdma.CmRequest;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.common.Waiters;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;

/** A listener, which matches requests with calls of {@code accept}. Its sessions stay on its loop, where their ids are. */
final class SessionPort extends Owner implements Evictable, CmPort.Handler {
    private final Owner links;
    private final LoopResources resources;
    private final Options options;
    private final Waiters<SessionRequest<?>> waiters;
    private final SequencedSet<CmRequest> requests = new LinkedHashSet<>();
    private volatile InetSocketAddress address;

    private SessionPort(Owner links, LoopResources resources, Options options, InetSocketAddress address) {
        super(resources.loop(), "easyrdma-listener");
        this.links = links;
        this.resources = resources;
        this.options = options;
        this.address = address;
        this.waiters = new Waiters<>(loop());
    }

    static CompletableFuture<SessionListener> open(Owner links, LoopResources resources, Options options, InetSocketAddress local) {
        SessionPort port = new SessionPort(links, resources, options, local);
        CompletableFuture<SessionListener> result = new CompletableFuture<>();
        if (links.tryAdopt(port)) {
            port.whenClosed(() -> result.completeExceptionally(Errors.nodeClosed()));
            resources.loop().execute(() -> port.guarded(() -> port.bind(result)));
        } else {
            result.completeExceptionally(Errors.nodeClosed());
        }
        return result;
    }

    @Override
    public void onRequest(CmRequest request) {
        if (requests.size() >= options.get(Option.ACCEPT_QUEUE)) {
            refuse(request, new byte[0]);
            return;
        }
        requests.add(request);
        request.whenClosed(() -> requests.remove(request));
        request.timer(() -> refuse(request, new byte[0]))
                .after(options.get(Option.HANDSHAKE_TIMEOUT).toNanos());
        match();
    }

    @Override
    public void onFailure(String cause) {
        waiters.end(new EasyRdmaException(Reason.FAILED, "the listener on " + detail() + " has failed: " + cause));
        close();
    }

    @Override
    protected void stop() {
        waiters.end(new EasyRdmaException(Reason.CANCELLED, "the listener on " + detail() + " is closed"));
    }

    @Override
    protected String detail() {
        return Addresses.format(address);
    }

    private void bind(CompletableFuture<SessionListener> result) {
        try {
            if (isOpen()) {
                address = adopt(new CmPort(resources.devices(), this)).open(address, options.get(Option.TRAFFIC_CLASS));
                if (result.complete(new Front())) {
                    return;
                }
            }
        } catch (FabricException e) {
            result.completeExceptionally(Errors.of("could not listen on " + detail(), e));
        } catch (RuntimeException | Error e) {
            result.completeExceptionally(Errors.internal("listening on " + detail(), e));
        }
        close();
    }

    private void refuse(CmRequest request, byte[] answer) {
        resources.counters().add(Counter.HANDSHAKE_ERRORS, 1);
        request.reject(answer);
    }

    private void match() {
        for (SessionRequest<?> wanted; !requests.isEmpty() && (wanted = waiters.take()) != null; ) {
            CmRequest request = requests.removeFirst();
            Optional<EasyRdmaException> fault =
                    wanted.direction().judge(request.data(), Addresses.format(request.remoteAddress()));
            if (fault.isPresent()) {
                refuse(request, request.data());
                wanted.result().completeExceptionally(fault.get());
            } else {
                wanted.open(links, resources, options, request.remoteAddress())
                        .ifPresent(link -> link.guarded(() -> link.opening.accept(request)));
                request.close();
            }
        }
    }

    private final class Front implements SessionListener {
        @Override
        public InetSocketAddress address() {
            return address;
        }

        @Override
        public SendSession acceptSender(Duration timeout) throws EasyRdmaException, InterruptedException {
            return Errors.await("accept", longestNs(timeout), () -> acceptSenderAsync(timeout));
        }

        @Override
        public ReceiveSession acceptReceiver(Duration timeout) throws EasyRdmaException, InterruptedException {
            return Errors.await("accept", longestNs(timeout), () -> acceptReceiverAsync(timeout));
        }

        @Override
        public CompletableFuture<SendSession> acceptSenderAsync(Duration timeout) {
            return accept(SessionRequest.toSend(), WaitQueue.nanos(timeout));
        }

        @Override
        public CompletableFuture<ReceiveSession> acceptReceiverAsync(Duration timeout) {
            return accept(SessionRequest.toReceive(), WaitQueue.nanos(timeout));
        }

        @Override
        public void close() {
            Failures.awaitClose("the listener on " + detail(), closeAsync(), 0);
        }

        @Override
        public CompletableFuture<Void> closeAsync() {
            return Closing.start(SessionPort.this);
        }

        @Override
        public String toString() {
            return "SessionListener[" + detail() + "]";
        }

        private long longestNs(Duration timeout) {
            return Timer.deadline(options.get(Option.HANDSHAKE_TIMEOUT).toNanos(), WaitQueue.nanos(timeout));
        }

        private <T extends Session> CompletableFuture<T> accept(SessionRequest<T> wanted, long timeoutNs) {
            waiters.add(
                    wanted,
                    wanted.result(),
                    timeoutNs,
                    () -> new EasyRdmaException(
                            Reason.TIMEOUT, "no request came to " + detail() + " within " + Units.time(timeoutNs)),
                    SessionPort.this::match);
            return wanted.result();
        }
    }
}
