package dev.hawser;

import dev.hawser.internal.node.Nodes;
import dev.hawser.internal.text.Addresses;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * One end of any number of connections, and the owner of all that they use: threads, sockets, devices and memory. A
 * process usually has one. Its threads are daemons.
 *
 * <p>Addresses are written {@code host:port} or {@code [::1]:port}. A listener's {@code :port} means every interface. A
 * malformed address throws {@link IllegalArgumentException}.
 *
 * <p>Thread-safe. Whoever opens it must close it. Closing waits for peers for at most the longest
 * {@link Option#CLOSE_TIMEOUT} in use, after which leases close the application's items. After the close, opening
 * anything fails with {@link HawserException.Closed}.
 */
public interface Node extends AutoCloseable {
    /** Opens a node with the default options. */
    static Node open() throws HawserException {
        return open(Options.defaults());
    }

    /**
     * Opens a node. The options, on top of those in the {@linkplain Options system properties and the environment}, are
     * also the defaults of its listeners and connections.
     *
     * @throws IllegalArgumentException if a system property or an environment variable of Hawser's is wrong
     */
    static Node open(Options options) throws HawserException {
        return dev.hawser.internal.node.Nodes.open(options);
    }

    /**
     * Opens a node that has no loop thread, and that the caller drives by {@linkplain PolledNode#poll polling}.
     *
     * @throws IllegalArgumentException if {@link Option#LOOPS} is not 1
     */
    static PolledNode openPolled(Options options) throws HawserException {
        return Nodes.openPolled(options);
    }

    /**
     * Listens on one TCP port, whichever transport its connections turn out to use. It waits only to look up a host
     * name and, once in a process, to load the RDMA libraries, each within {@link Option#HANDSHAKE_TIMEOUT}.
     *
     * @throws HawserException.Refused if the address cannot be resolved or bound
     */
    default Listener listen(String address) throws HawserException {
        return listen(address, Options.defaults());
    }

    /** Listens, with options that override the node's. */
    default Listener listen(String address, Options overrides) throws HawserException {
        return listen(address, overrides, (_, _) -> true);
    }

    /** Listens, and admits only the clients that {@code filter} lets in. */
    Listener listen(String address, Options overrides, AcceptFilter filter) throws HawserException;

    /** Like {@link #listen(String)}. */
    default Listener listen(InetSocketAddress address) throws HawserException {
        return listen(address, Options.defaults());
    }

    /** Like {@link #listen(String, Options)}. */
    default Listener listen(InetSocketAddress address, Options overrides) throws HawserException {
        return listen(address, overrides, (_, _) -> true);
    }

    /** Like {@link #listen(String, Options, AcceptFilter)}. */
    Listener listen(InetSocketAddress address, Options overrides, AcceptFilter filter) throws HawserException;

    /** Starts a named link to another node, which must start the same one. Returns at once. */
    default Peer peer(String name, List<Peer.Route> routes, Consumer<Peer.Event> handler) throws HawserException {
        return peer(name, routes, Options.defaults(), handler);
    }

    /**
     * Starts a named link, with options that override the node's.
     *
     * @param routes one to eight; each is a pair of addresses to dial over, and also a rail for RDMA
     * @param handler told of each change, on a loop thread; an exception from it is logged
     * @throws IllegalArgumentException if the name is not 1 to 255 bytes of printable text, or a route is malformed
     */
    Peer peer(String name, List<Peer.Route> routes, Options overrides, Consumer<Peer.Event> handler)
            throws HawserException;

    /**
     * Connects, and agrees on the transport with the peer.
     *
     * @throws HawserException.Timeout if that takes longer than {@link Option#HANDSHAKE_TIMEOUT}
     */
    default Connection connect(String address) throws HawserException, InterruptedException {
        return connect(address, Options.defaults());
    }

    /** Connects, with options that override the node's. */
    Connection connect(String address, Options overrides) throws HawserException, InterruptedException;

    /** Connects without waiting. Cancelling the future abandons the attempt. */
    default CompletableFuture<Connection> connectAsync(String address) {
        return connectAsync(address, Options.defaults());
    }

    /** Connects without waiting, with options that override the node's. */
    CompletableFuture<Connection> connectAsync(String address, Options overrides);

    /** Like {@link #connect(String)}. */
    default Connection connect(InetSocketAddress address) throws HawserException, InterruptedException {
        return connect(address, Options.defaults());
    }

    /** Like {@link #connect(String, Options)}. */
    Connection connect(InetSocketAddress address, Options overrides) throws HawserException, InterruptedException;

    /** Like {@link #connectAsync(String, Options)}. */
    CompletableFuture<Connection> connectAsync(InetSocketAddress address, Options overrides);

    /** Starts a client of the servers at one or more addresses, and returns at once. */
    default Client client(String... addresses) throws HawserException {
        return client(Options.defaults(), addresses);
    }

    /** Starts a client, with options that override the node's. */
    default Client client(Options overrides, String... addresses) throws HawserException {
        return client(
                overrides, Arrays.stream(addresses).map(Addresses::parsePeer).toList());
    }

    /** Like {@link #client(Options, String...)}. An {@linkplain InetSocketAddress#isUnresolved unresolved} address is a host name. */
    Client client(Options overrides, List<InetSocketAddress> addresses) throws HawserException;

    /**
     * Grants a lease, which expires when {@code timeToLive} passes without a keep-alive.
     *
     * @throws IllegalArgumentException if the time is not positive
     * @throws HawserException.Closed if the node is closed
     */
    Lease grant(Duration timeToLive) throws HawserException;

    /** Returns the lease with this {@linkplain Lease#id id}, if it is live. */
    Optional<Lease> lease(long id);

    /** Returns the live leases, oldest first. */
    List<Lease> leases();

    /**
     * Allocates a region of zeroed, page-aligned memory.
     *
     * @throws HawserException.Limit if the system has no memory for it
     * @throws IllegalArgumentException if the size is not positive
     */
    Region allocate(long bytes) throws HawserException;

    /**
     * Makes a region of the caller's own native memory, such as a shared arena's, a mapped file or a direct buffer.
     * Until the region has closed, closing the segment's arena throws {@link IllegalStateException}. Keeping arenas
     * open takes one parked thread for each. Without native access, closing the arena is not prevented, and doing so
     * ends the connections that use the region.
     *
     * @throws IllegalArgumentException if the segment is empty, on the heap, or of a confined arena
     */
    Region register(MemorySegment memory) throws HawserException;

    /** Returns a counter's total over all connections, past and present. */
    long count(Counter counter);

    /** Returns the bytes that count against {@link #memoryLimit} now. The reserves can take it a little beyond that. */
    long memoryInUse();

    /** Returns the node's {@link Option#MEMORY_LIMIT}. */
    long memoryLimit();

    /** Returns the ledger: everything that the node owns now, as trees. It is empty once the node has closed. */
    List<Resource> resources();

    /**
     * Closes all listeners, takes no new calls, and waits at most {@link Option#CLOSE_TIMEOUT} for the answers to those that were taken. Then it revokes all leases, closes all connections gracefully and in parallel, and releases everything. It stops waiting for peers after another {@link Option#CLOSE_TIMEOUT}; each connection's outcome is in {@link Connection#closed}. On a loop thread it only starts the close.
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
