package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.handshake.HostNames;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.node.Hosting;
import dev.hawser.internal.text.Addresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A node, one of its loops, and the options for a wire. Immutable, and any thread may use it. */
public final class WireHost {
    final NodeServices node;
    final LoopResources resources;
    private final Options options;

    private WireHost(NodeServices node, LoopResources resources, Options options) {
        this.node = node;
        this.resources = resources;
        this.options = options;
    }

    /**
     * Returns a host on the node's first loop, with options that override the node's.
     *
     * @throws IllegalArgumentException if the options ask for a secret or for TCP, which wires do not support
     */
    public static WireHost of(Node node, Options overrides) {
        Hosting hosting = Hosting.of(node);
        Options merged = hosting.merge(overrides);
        if (Identity.isProtected(merged)) {
            throw new IllegalArgumentException(
                    "this wire has no authentication, so it cannot be used with the option secret-file or with TLS; leave them out, or set Secret.NONE and tls=false");
        }
        if (!merged.get(Option.TRANSPORT).allowsRdma()) {
            throw new IllegalArgumentException("this wire has no fallback, so it cannot be used with transport=tcp");
        }
        return new WireHost(hosting.node(), hosting.node().firstLoop(), merged);
    }

    public WireHost overriddenBy(Options overrides) {
        return new WireHost(node, resources, options.overriddenBy(overrides));
    }

    /** Returns a copy of this host on the loop that takes the next connection, chosen round-robin. */
    public WireHost onNextLoop() {
        return new WireHost(node, node.nextLoop(), options);
    }

    public Options options() {
        return options;
    }

    public long nanos(Option<Duration> option) {
        return options.get(option).toNanos();
    }

    /** Returns the deadline for a timeout that starts now, on the loops' clock. */
    public long deadlineNs(long timeoutNs) {
        return Timer.deadline(fabric().nanoTime(), timeoutNs);
    }

    public int processors() {
        return fabric().processors();
    }

    /** Runs a task on the loop, later and in order. Returns false if the node has closed. */
    public boolean execute(Runnable task) {
        return resources.loop().execute(task);
    }

    /** Completes, on any thread, with the name's first address or a {@link HawserException}. It has no deadline. */
    public CompletableFuture<InetSocketAddress> resolve(InetSocketAddress name) {
        return HostNames.resolve(fabric(), name);
    }

    /** Resolves a name to the address to listen on, blocking for at most the handshake-timeout. */
    public InetSocketAddress toListenOn(InetSocketAddress name) throws HawserException {
        return HostNames.toListenOn(fabric(), name, options);
    }

    /** Returns the local address to dial from: the option {@code from} if set, or else the route's source address. */
    public InetAddress sourceFor(InetAddress remote) throws WireException {
        Optional<InetAddress> chosen = Addresses.literal(options.get(Option.FROM));
        return chosen.isPresent() ? chosen.get() : WireException.get(() -> fabric().sourceFor(remote));
    }

    /**
     * Completes with those of the local addresses that an active RDMA port serves. Fails with {@code whenClosed} if the
     * node is closing.
     */
    public <T extends InetAddress> CompletableFuture<List<T>> served(List<T> addresses, IOException whenClosed) {
        CompletableFuture<List<T>> served = new CompletableFuture<>();
        execute(() -> {
            if (node.links().isOpen()) {
                served.complete(
                        addresses.stream().filter(resources.devices()::serves).toList());
            } else {
                served.completeExceptionally(whenClosed);
            }
        });
        return node.links().isClosed() ? CompletableFuture.failedFuture(whenClosed) : served;
    }

    private Fabric fabric() {
        return resources.loop().fabric();
    }
}
