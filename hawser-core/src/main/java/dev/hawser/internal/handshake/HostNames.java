package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.report.Failures;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Looks up host names, away from the caller's thread. */
public final class HostNames {
    private HostNames() {}

    /** Completes, on any thread, with the name's first address or a {@link HawserException}. It has no deadline. */
    public static CompletableFuture<InetSocketAddress> resolve(Fabric fabric, InetSocketAddress name) {
        return resolve(fabric, name, List::getFirst);
    }

    /** Like {@link #resolve}, with all the addresses of an unresolved name, on a thread of its own. */
    public static CompletableFuture<List<InetSocketAddress>> resolveAll(Fabric fabric, InetSocketAddress name) {
        CompletableFuture<List<InetSocketAddress>> found = new CompletableFuture<>();
        try {
            fabric.offloadAlone(lookUp(
                    fabric,
                    name,
                    found,
                    addresses -> addresses.stream()
                            .map(address -> new InetSocketAddress(address, name.getPort()))
                            .toList()));
        } catch (FabricException e) {
            found.completeExceptionally(Failures.opening("could not resolve " + name.getHostString(), e));
        }
        return found;
    }

    private static CompletableFuture<InetSocketAddress> resolve(
            Fabric fabric, InetSocketAddress name, Function<List<InetAddress>, InetAddress> pick) {
        if (!name.isUnresolved()) {
            return CompletableFuture.completedFuture(name);
        }
        CompletableFuture<InetSocketAddress> found = new CompletableFuture<>();
        fabric.offload(
                lookUp(fabric, name, found, addresses -> new InetSocketAddress(pick.apply(addresses), name.getPort())));
        return found;
    }

    private static <T> Runnable lookUp(
            Fabric fabric, InetSocketAddress name, CompletableFuture<T> found, Function<List<InetAddress>, T> result) {
        return () -> {
            try {
                found.complete(result.apply(fabric.resolve(name.getHostString())));
            } catch (FabricException e) {
                found.completeExceptionally(Failures.opening("could not resolve " + name.getHostString(), e));
            } catch (OutOfMemoryError e) {
                found.completeExceptionally(
                        new HawserException.Limit("could not resolve " + name.getHostString() + ": " + e, e));
            } catch (RuntimeException | Error e) {
                found.completeExceptionally(
                        new HawserException.Refused("could not resolve " + name.getHostString() + ": " + e, e));
            }
        };
    }

    /** Resolves a name to the address to listen on, blocking for at most the handshake-timeout. */
    public static InetSocketAddress toListenOn(Fabric fabric, InetSocketAddress name, Options options)
            throws HawserException {
        if (!name.isUnresolved()) {
            return name;
        }
        WaitQueue.refuseOnLoop("listening on a host name");
        try {
            return Failures.await(
                    "listen",
                    resolve(fabric, name, addresses -> mostReachable(fabric, addresses)),
                    options.get(Option.HANDSHAKE_TIMEOUT).toNanos(),
                    () -> "the name " + name.getHostString() + " was not resolved in time");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new HawserException.Closed("listen was interrupted", e);
        }
    }

    /**
     * Returns the first of a name's addresses that belongs to this host and that peers can reach. Debian resolves a
     * host's own name to 127.0.1.1 ahead of its real addresses. A name with only loopback addresses stays on loopback.
     */
    private static InetAddress mostReachable(Fabric fabric, List<InetAddress> addresses) {
        return addresses.stream()
                .filter(address -> !address.isLoopbackAddress()
                        && fabric.interfaceOf(address).isPresent())
                .min(Comparator.comparing(InetAddress::isLinkLocalAddress))
                .orElse(addresses.getFirst());
    }
}
