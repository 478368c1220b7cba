package dev.hawser.interop.easyrdma;

import dev.hawser.Option;
import dev.hawser.interop.common.Waiters;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.ConnectRequest;
import dev.hawser.spi.verbs.Entry;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireHost;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;

/**
 * A listener, which matches connect requests with calls of {@code accept}. Accepted sessions stay on the listener's
 * loop, because their RDMA-CM ids belong to that loop.
 */
final class SessionPort extends Entry {
    private final Waiters<SessionRequest<?>> waiters = new Waiters<>(this);
    private final SequencedSet<ConnectRequest> requests = new LinkedHashSet<>();
    private volatile InetSocketAddress address;

    private SessionPort(WireHost host, InetSocketAddress address) {
        super(host, "easyrdma-listener");
        this.address = address;
    }

    static CompletableFuture<SessionListener> open(WireHost host, InetSocketAddress local) {
        SessionPort port = new SessionPort(host, local);
        CompletableFuture<SessionListener> result = new CompletableFuture<>();
        if (port.joinNode()) {
            port.whenClosed(() -> result.completeExceptionally(Errors.nodeClosed()));
            host.execute(() -> port.guarded(() -> port.bind(result)));
        } else {
            result.completeExceptionally(Errors.nodeClosed());
        }
        return result;
    }

    @Override
    protected void stop() {
        waiters.end(new EasyRdmaException(Reason.CANCELLED, "the listener on " + detail() + " is closed"));
    }

    @Override
    protected String detail() {
        return Text.address(address);
    }

    private void bind(CompletableFuture<SessionListener> result) {
        try {
            if (isOpen()) {
                address = ConnectRequest.listen(this, address, this::onRequest, this::onFailure);
                if (result.complete(new Handle())) {
                    return;
                }
            }
        } catch (WireException e) {
            result.completeExceptionally(Errors.of("could not listen on " + detail(), e));
        } catch (RuntimeException | Error e) {
            result.completeExceptionally(Errors.internal("listening on " + detail(), e));
        }
        close();
    }

    private void onRequest(ConnectRequest request) {
        if (requests.size() >= host().options().get(Option.ACCEPT_QUEUE)) {
            request.reject(new byte[0]);
            return;
        }
        requests.add(request);
        request.whenClosed(() -> requests.remove(request));
        match();
    }

    private void onFailure(String cause) {
        waiters.end(new EasyRdmaException(Reason.FAILED, "the listener on " + detail() + " has failed: " + cause));
        close();
    }

    private void match() {
        for (SessionRequest<?> wanted; !requests.isEmpty() && (wanted = waiters.take()) != null; ) {
            ConnectRequest request = requests.removeFirst();
            Optional<EasyRdmaException> fault =
                    wanted.direction().judge(request.data(), Text.address(request.remoteAddress()));
            if (fault.isPresent()) {
                request.reject(request.data());
                wanted.result().completeExceptionally(fault.get());
            } else {
                wanted.open(host(), request.remoteAddress())
                        .ifPresent(link -> link.guarded(() -> link.opening.accept(request)));
                request.close();
            }
        }
    }

    private final class Handle implements SessionListener {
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
            return accept(SessionRequest.toSend(), Waits.nanos(timeout));
        }

        @Override
        public CompletableFuture<ReceiveSession> acceptReceiverAsync(Duration timeout) {
            return accept(SessionRequest.toReceive(), Waits.nanos(timeout));
        }

        @Override
        public void close() {
            Waits.awaitClose("the listener on " + detail(), closeAsync(), 0);
        }

        @Override
        public CompletableFuture<Void> closeAsync() {
            return closeLater();
        }

        @Override
        public String toString() {
            return "SessionListener[" + detail() + "]";
        }

        private long longestNs(Duration timeout) {
            return Waits.sum(host().nanos(Option.HANDSHAKE_TIMEOUT), Waits.nanos(timeout));
        }

        private <T extends Session> CompletableFuture<T> accept(SessionRequest<T> wanted, long timeoutNs) {
            waiters.add(
                    wanted,
                    wanted.result(),
                    timeoutNs,
                    () -> new EasyRdmaException(
                            Reason.TIMEOUT, "no request came to " + detail() + " within " + Text.time(timeoutNs)),
                    SessionPort.this::match);
            return wanted.result();
        }
    }
}
