package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireHost;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Opens sessions and listeners on a node, which owns them. It is immutable, and holds nothing itself. A connect that
 * outlasts its timeout fails with {@link EasyRdmaException.Reason#TIMEOUT}. The methods that declare
 * {@link InterruptedException} throw {@link IllegalStateException} on a loop thread.
 *
 * <p>Addresses are written {@code host:port} or {@code [::1]:port}, and a malformed one throws
 * {@link IllegalArgumentException}. Of the node's options, these apply: {@code from}, {@code traffic-class}, the queue
 * pair's timers, {@code accept-queue}, and the timeouts of the handshake, the peer and the close.
 */
public final class EasyRdma {
    private final WireHost host;

    private EasyRdma(WireHost host) {
        this.host = host;
    }

    /** Uses the node's options. */
    public static EasyRdma on(Node node) {
        return on(node, Options.defaults());
    }

    /**
     * Uses options that override the node's.
     *
     * @throws IllegalArgumentException if the options have a secret, or {@code transport} is {@code tcp}: this protocol
     *     supports neither
     */
    public static EasyRdma on(Node node, Options overrides) {
        return new EasyRdma(WireHost.of(node, overrides));
    }

    /** Returns this host's IP addresses that an active RDMA port serves. */
    public List<InetAddress> addresses() throws EasyRdmaException, InterruptedException {
        return addresses(InetAddress.class);
    }

    /**
     * Like {@link #addresses()}, for one address family: {@link java.net.Inet4Address} or
     * {@link java.net.Inet6Address}.
     */
    public <T extends InetAddress> List<T> addresses(Class<T> family) throws EasyRdmaException, InterruptedException {
        List<T> all;
        try {
            all = NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .filter(family::isInstance)
                    .map(family::cast)
                    .toList();
        } catch (SocketException e) {
            boolean shortage = String.valueOf(e.getMessage()).contains("Too many open files");
            throw new EasyRdmaException(
                    shortage ? EasyRdmaException.Reason.LIMIT : EasyRdmaException.Reason.FAILED,
                    "could not list the network interfaces: " + e.getMessage());
        }
        return Errors.await("addresses", 0, () -> host.served(all, Errors.nodeClosed()));
    }

    /**
     * Listens on one device's address. {@code :port} means every IPv4 address, and {@code [::]:port} every IPv6 one.
     */
    public SessionListener listen(String address) throws EasyRdmaException, InterruptedException {
        return Errors.await("listen", 0, () -> listenAsync(address));
    }

    /** Like {@link #listen}, without waiting, unless a name has to be looked up. */
    public CompletableFuture<SessionListener> listenAsync(String address) {
        InetSocketAddress local =
                Text.parseAddress(address.strip().startsWith(":") ? "0.0.0.0" + address.strip() : address);
        try {
            return SessionPort.open(host.onNextLoop(), host.toListenOn(local));
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(Errors.of(e));
        }
    }

    /** Connects to a listener that receives. */
    public SendSession connectSender(String address, Duration timeout) throws EasyRdmaException, InterruptedException {
        return Errors.await("connect", Waits.nanos(timeout), () -> connectSenderAsync(address, timeout));
    }

    /** Connects to a listener that sends. */
    public ReceiveSession connectReceiver(String address, Duration timeout)
            throws EasyRdmaException, InterruptedException {
        return Errors.await("connect", Waits.nanos(timeout), () -> connectReceiverAsync(address, timeout));
    }

    /** Like {@link #connectSender}, without waiting. Cancelling the future abandons the attempt. */
    public CompletableFuture<SendSession> connectSenderAsync(String address, Duration timeout) {
        return connect(SessionRequest.toSend(), address, timeout);
    }

    /** Like {@link #connectReceiver}, without waiting. Cancelling the future abandons the attempt. */
    public CompletableFuture<ReceiveSession> connectReceiverAsync(String address, Duration timeout) {
        return connect(SessionRequest.toReceive(), address, timeout);
    }

    private <T extends Session> CompletableFuture<T> connect(
            SessionRequest<T> request, String address, Duration timeout) {
        InetSocketAddress remote = Text.parsePeer(address);
        long timeoutNs = Waits.nanos(timeout);
        request.open(host.onNextLoop(), remote).ifPresent(link -> link.opening.dial(timeoutNs));
        return request.result();
    }
}
