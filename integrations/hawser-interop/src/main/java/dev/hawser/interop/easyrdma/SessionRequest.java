package dev.hawser.interop.easyrdma;

import dev.hawser.spi.verbs.WireHost;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A pending {@code connect} or {@code accept}, for a session of one direction. */
record SessionRequest<T extends Session>(
        Direction direction, Function<SessionLink, T> handle, CompletableFuture<T> result) {
    static SessionRequest<SendSession> toSend() {
        return new SessionRequest<>(Direction.SEND, Sender::new, new CompletableFuture<>());
    }

    static SessionRequest<ReceiveSession> toReceive() {
        return new SessionRequest<>(Direction.RECEIVE, Receiver::new, new CompletableFuture<>());
    }

    /**
     * Creates a session for the caller to connect, and arranges for its outcome to complete {@code result}. Returns
     * empty if the node is closed.
     */
    Optional<SessionLink> open(WireHost host, InetSocketAddress remote) {
        SessionLink link = new SessionLink(host, direction, remote);
        if (!link.joinNode()) {
            result.completeExceptionally(Errors.nodeClosed());
            return Optional.empty();
        }
        var _ = link.connected.thenRun(() -> {
            if (!result.complete(handle.apply(link))) {
                link.host().execute(link::close);
            }
        });
        link.whenClosed(() -> result.completeExceptionally(link.reason()));
        var _ = result.whenComplete((_, _) -> {
            if (result.isCancelled()) {
                link.host().execute(link::close);
            }
        });
        return Optional.of(link);
    }
}
