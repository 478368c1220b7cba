package dev.hawser.internal.node;

import dev.hawser.AcceptFilter;
import dev.hawser.Client;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.Region;
import dev.hawser.Resource;
import dev.hawser.internal.client.ClientState;
import dev.hawser.internal.fabric.StandbyThread;
import dev.hawser.internal.handshake.Acceptor;
import dev.hawser.internal.handshake.ConnectAttempt;
import dev.hawser.internal.handshake.HostNames;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.inspect.Inspection;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.RegionState;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.peer.PeerState;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.seal.Keys;
import dev.hawser.internal.text.Addresses;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A node as the application holds it. Thread-safe. */
sealed class NodeHandle implements Node, Hosting permits PolledNodeHandle {
    private static final Duration THREAD_EXIT = Duration.ofSeconds(5);

    private final Root root;
    private final Options options;
    private final List<Thread> threads;
    private volatile boolean closing;

    NodeHandle(Root root, Options options, List<Thread> threads) {
        this.root = root;
        this.options = options;
        this.threads = threads;
    }

    @Override
    public Listener listen(String address, Options overrides, AcceptFilter filter) throws HawserException {
        return listen(Addresses.parse(address), overrides, filter);
    }

    @Override
    public Listener listen(InetSocketAddress local, Options overrides, AcceptFilter filter) throws HawserException {
        Options merged = merge(overrides);
        if (isClosing()) {
            throw new HawserException.Closed("listen failed: the node is closed", null);
        }
        return Acceptor.open(
                root,
                HostNames.toListenOn(root.loop().fabric(), local, merged),
                merged,
                Objects.requireNonNull(filter, "filter"));
    }

    @Override
    public Peer peer(String name, List<Peer.Route> routes, Options overrides, Consumer<Peer.Event> handler)
            throws HawserException {
        if (isClosing()) {
            throw new HawserException.Closed("the node is closed", null);
        }
        return PeerState.open(root, root.sharedPorts(), name, routes, merge(overrides), handler);
    }

    @Override
    public Connection connect(String address, Options overrides) throws HawserException, InterruptedException {
        return connect(Addresses.parsePeer(address), overrides);
    }

    @Override
    public Connection connect(InetSocketAddress address, Options overrides)
            throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("connect");
        long timeoutNs = merge(overrides).get(Option.HANDSHAKE_TIMEOUT).toNanos() + Failures.LOOP_GRACE_NS;
        return Failures.await(
                "connect",
                connectAsync(address, overrides),
                timeoutNs,
                () -> "a handler is blocking the loop that dials " + Addresses.format(address));
    }

    @Override
    public CompletableFuture<Connection> connectAsync(String address, Options overrides) {
        return connectAsync(Addresses.parsePeer(address), overrides);
    }

    @Override
    public Client client(Options overrides, List<InetSocketAddress> addresses) throws HawserException {
        if (isClosing()) {
            throw new HawserException.Closed("the node is closed", null);
        }
        return ClientState.open(root, root.memory(), addresses, merge(overrides));
    }

    @Override
    public CompletableFuture<Connection> connectAsync(InetSocketAddress address, Options overrides) {
        InetSocketAddress remote = Addresses.checkPeer(address);
        Options merged = merge(overrides);
        return isClosing()
                ? CompletableFuture.failedFuture(new HawserException.Closed("the node is closed", null))
                : ConnectAttempt.start(root, root.links(), remote, merged);
    }

    @Override
    public Lease grant(Duration timeToLive) throws HawserException {
        return root.leases().grant(timeToLive);
    }

    @Override
    public Optional<Lease> lease(long id) {
        return root.leases().find(id);
    }

    @Override
    public List<Lease> leases() {
        return root.leases().live();
    }

    @Override
    public Region allocate(long bytes) throws HawserException {
        return RegionState.allocate(
                root.links(), bytes, options.get(Option.CLOSE_TIMEOUT).toNanos());
    }

    @Override
    public Region register(MemorySegment memory) throws HawserException {
        return RegionState.register(
                root.links(), memory, options.get(Option.CLOSE_TIMEOUT).toNanos());
    }

    @Override
    public long count(Counter counter) {
        return root.count(counter);
    }

    @Override
    public long memoryInUse() {
        return root.memory().inUse();
    }

    @Override
    public long memoryLimit() {
        return root.memory().limit();
    }

    @Override
    public List<Resource> resources() {
        return root.isClosed() ? List.of() : List.of(root.snapshot());
    }

    @Override
    public void close() {
        if (Failures.awaitClose(
                "the node", closeAsync(), root.longestCloseNs() + root.leases().longestEndNs())) {
            try {
                for (Thread thread : threads) {
                    thread.join(THREAD_EXIT);
                }
                Inspection.awaitEnd();
                StandbyThread.awaitEnd();
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        closing = true;
        root.leases().shut();
        return Closing.start(root);
    }

    Owner root() {
        return root;
    }

    @Override
    public NodeServices node() {
        return root;
    }

    @Override
    public Options merge(Options overrides) {
        Options merged = options.overriddenBy(overrides);
        if (Identity.isProtected(merged) && Loop.current() == null) {
            Keys.warmUp(root.loop().fabric());
        }
        root.noteCloseTimeout(merged.get(Option.CLOSE_TIMEOUT).toNanos());
        return merged;
    }

    /** Also checks the root, because an operator can close the root without calling {@link #closeAsync}. */
    private boolean isClosing() {
        return closing || !root.isOpen();
    }
}
