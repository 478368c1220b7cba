package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.report.Failures;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/** Looks up host names, away from the caller's thread. */
public final class Names {
    private Names() {}

    /** Completes, on any thread, with the name's first address or with a {@link HawserException}. It has no deadline. */
    public static CompletableFuture<InetSocketAddress> resolve(Fabric fabric, InetSocketAddress name) {
        if (!name.isUnresolved()) {
            return CompletableFuture.completedFuture(name);
        }
        CompletableFuture<InetSocketAddress> found = new CompletableFuture<>();
        fabric.offload(() -> {
            try {
                found.complete(new InetSocketAddress(
                        fabric.resolve(name.getHostString()).getFirst(), name.getPort()));
            } catch (FabricException e) {
                found.completeExceptionally(Failures.opening("could not resolve " + name.getHostString(), e));
            }
        });
        return found;
    }

    /** Waits for the address to listen on, within the handshake-timeout. */
    public static InetSocketAddress toListenOn(Fabric fabric, InetSocketAddress name, Options options)
            throws HawserException {
        if (!name.isUnresolved()) {
            return name;
        }
        Gate.refuseOnLoop("listening on a host name");
        try {
            return Failures.await(
                    "listen",
                    resolve(fabric, name),
                    options.get(Option.HANDSHAKE_TIMEOUT).toNanos(),
                    () -> "the name " + name.getHostString() + " was not resolved in time");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new HawserException.Closed("listen was interrupted", e);
        }
    }
}
