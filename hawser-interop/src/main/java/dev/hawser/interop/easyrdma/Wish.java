package dev.hawser.interop.easyrdma;

import dev.hawser.Options;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.owner.Owner;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A call that wants a session of one direction. */
record Wish<T extends Session>(Direction direction, Function<SessionLink, T> handle, CompletableFuture<T> result) {
    static Wish<SendSession> toSend() {
        return new Wish<>(Direction.SEND, Sender::new, new CompletableFuture<>());
    }

    static Wish<ReceiveSession> toReceive() {
        return new Wish<>(Direction.RECEIVE, Receiver::new, new CompletableFuture<>());
    }

    /** Returns a session for the caller to connect, whose outcome becomes the result; or nothing if the node is closed. */
    Optional<SessionLink> open(Owner parent, Site site, Options options, InetSocketAddress remote) {
        SessionLink link = new SessionLink(site, options, direction, remote);
        if (!parent.tryAdopt(link)) {
            result.completeExceptionally(Errors.nodeClosed());
            return Optional.empty();
        }
        var _ = link.connected.thenRun(() -> {
            if (!result.complete(handle.apply(link))) {
                link.loop().execute(link::close);
            }
        });
        link.whenClosed(() -> result.completeExceptionally(link.reason()));
        var _ = result.whenComplete((_, _) -> {
            if (result.isCancelled()) {
                link.loop().execute(link::close);
            }
        });
        return Optional.of(link);
    }
}
