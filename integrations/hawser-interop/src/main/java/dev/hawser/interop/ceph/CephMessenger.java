package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireHost;
import java.util.concurrent.CompletableFuture;

/**
 * Opens streams and listeners on a node, which owns them. It is immutable, and holds nothing itself. A malformed
 * address throws {@link IllegalArgumentException}, and any other failure is a {@link HawserException}.
 *
 * <p>Of the node's options, these apply: those that choose the device, {@code service-level}, {@code traffic-class},
 * the queue pair's timers, {@code receive-depth}, {@code window}, a listener's limits, and the timeouts of the
 * handshake, the peer and the close.
 */
public final class CephMessenger {
    /** The default of Ceph's {@code ms_async_rdma_buffer_size}. */
    public static final int DEFAULT_BUFFER_SIZE = 128 * 1024;

    private static final int MIN_BUFFER_SIZE = 1024;
    private static final int MAX_BUFFER_SIZE = 4 << 20;
    private static final Options WIRE = Options.builder()
            .set(Option.MTU, HandshakeRecord.MTU)
            .set(Option.HOP_LIMIT, 6)
            .build();

    private final WireHost host;
    private final int bufferBytes;

    private CephMessenger(WireHost host, int bufferBytes) {
        this.host = host;
        this.bufferBytes = bufferBytes;
    }

    /** Uses the node's options. */
    public static CephMessenger on(Node node) {
        return on(node, Options.defaults());
    }

    /**
     * Uses options that override the node's.
     *
     * @throws IllegalArgumentException if the options have a secret, or {@code transport} is {@code tcp}: this protocol
     *     supports neither
     */
    public static CephMessenger on(Node node, Options overrides) {
        return new CephMessenger(WireHost.of(node, overrides).overriddenBy(WIRE), DEFAULT_BUFFER_SIZE);
    }

    /**
     * Returns a messenger whose SENDs and receives have this size. The size is not negotiated, so pass the one that the
     * peer uses.
     *
     * @throws IllegalArgumentException unless the size is from 1 KiB to 4 MiB
     */
    public CephMessenger withBufferSize(int bytes) {
        if (bytes < MIN_BUFFER_SIZE || bytes > MAX_BUFFER_SIZE) {
            throw new IllegalArgumentException("the buffer size must be from 1 KiB to 4 MiB, not " + bytes);
        }
        return new CephMessenger(host, bytes);
    }

    /**
     * Connects to {@code host:port}, within {@link Option#HANDSHAKE_TIMEOUT}.
     *
     * @throws HawserException.RdmaUnavailable if no RoCE or InfiniBand port serves the local address
     */
    public CephStream connect(String address) throws HawserException, InterruptedException {
        Waits.refuseOnLoop("connect");
        return Waits.await(
                "connect",
                connectAsync(address),
                host.nanos(Option.HANDSHAKE_TIMEOUT),
                () -> "a handler is blocking the loop that dials " + address);
    }

    /** Connects without waiting. Cancelling the future abandons the attempt. */
    public CompletableFuture<CephStream> connectAsync(String address) {
        return CephDial.start(host, bufferBytes, Text.parsePeer(address));
    }

    /**
     * Listens on the TCP port on which clients begin their handshakes. It waits only to look up a host name, within
     * {@link Option#HANDSHAKE_TIMEOUT}.
     */
    public CephListener listen(String address) throws HawserException {
        return CephPort.open(host, bufferBytes, host.toListenOn(Text.parseAddress(address)));
    }
}
