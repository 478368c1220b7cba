package dev.hawser.internal.fabric;

import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * An RDMA-CM id. It owns no queue pair: the caller creates one on its own context of the same device, moves it to INIT,
 * posts receives, and names it by number.
 *
 * <pre>{@code
 *   connecting side                         listening side
 *   resolveAddress ... ADDR_RESOLVED
 *   resolveRoute ..... ROUTE_RESOLVED
 *   connect ------------------------------> CONNECT_REQUEST
 *                                           ready, accept (or reject)
 *   InfiniBand and RoCE:
 *     CONNECT_RESPONSE <-------------------
 *     ready, establish -------------------> ESTABLISHED
 *   iWARP, where the driver moves both queue pairs to RTS:
 *     ESTABLISHED <-----------------------  ESTABLISHED
 * }</pre>
 *
 * A connect ends in REJECTED, UNREACHABLE or CONNECT_ERROR instead if it fails. A call out of order fails with EINVAL.
 *
 * <p><b>On iWARP</b> the connecting side must send first, and a SEND that finds no receive ends the connection. When
 * an id is closed or a queue pair fails, both ends' queue pairs go to ERROR and flush. Elsewhere a queue pair is not
 * touched by what happens to the ids.
 *
 * <p><b>Blocking</b> happens on iWARP only, and such calls go through {@link Fabric#offload}. {@link #connect} blocks.
 * An id is <i>pending</i> from a connect or accept that did not throw until ESTABLISHED or an event of failure has been
 * fetched, and {@link #close} blocks while it is pending. Closing the queue pair blocks until its id has been closed,
 * so the order is always the id, then the queue pair. Both may be closed by the offloaded call, while the loop goes on
 * using the channel, the completion queue and the domain; that call may then close those too, if the loop no longer
 * uses them. Calls on one id never overlap, but its events can be fetched before its connect has returned.
 */
public interface CmId extends Handle {
    /** Binds to the device of {@code from}, and starts to look for {@code to}. Ends in ADDR_RESOLVED or ADDR_ERROR. */
    void resolveAddress(InetAddress from, InetSocketAddress to, int timeoutMs) throws FabricException;

    /** Ends in ROUTE_RESOLVED or ROUTE_ERROR. */
    void resolveRoute(int timeoutMs) throws FabricException;

    /** Returns the device of a listener, a connect request or a resolved id; empty before that. */
    String deviceName();

    /** Returns the address of a listener, a connect request or a resolved id. */
    InetSocketAddress localAddress();

    /** Returns the peer of a connect request or a resolved id. */
    InetSocketAddress remoteAddress();

    /**
     * Asks for a connection for a queue pair in INIT, with at most 56 bytes of private data. Blocks on iWARP, where the
     * queue pair keeps the access flags that it was given for INIT.
     */
    void connect(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException;

    /**
     * Moves a queue pair from INIT through RTR to RTS, with the route, the peer's number and the PSNs that the id has
     * learnt. On iWARP only the listening side calls it, and the queue pair cannot send until {@link #accept}.
     */
    void ready(QueuePairHandle queuePair, CmTuning tuning) throws FabricException;

    void accept(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException;

    /** Refuses a connect request. The id must still be closed. */
    void reject(byte[] data) throws FabricException;

    /** Disconnects an established id, or answers its DISCONNECTED, ahead of the close. Not on iWARP. */
    void disconnect() throws FabricException;

    /** Confirms a CONNECT_RESPONSE. No further event follows on this side. */
    void establish() throws FabricException;

    /**
     * Destroys the id in any state. The peer sees DISCONNECTED if it was connected, and REJECTED if it was
     * still connecting.
     */
    @Override
    void close() throws FabricException;
}
