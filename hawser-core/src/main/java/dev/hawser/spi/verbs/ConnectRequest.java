package dev.hawser.spi.verbs;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.internal.rdma.CmPort;
import dev.hawser.internal.rdma.CmRequest;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/** A peer's RDMA-CM connect request. It is rejected unless it is accepted or closed within the handshake-timeout. */
public final class ConnectRequest {
    final CmRequest request;
    private final Entry listener;

    private ConnectRequest(CmRequest request, Entry listener) {
        this.request = request;
        this.listener = listener;
        request.timer(() -> reject(new byte[0])).after(listener.host().nanos(Option.HANDSHAKE_TIMEOUT));
    }

    /**
     * Listens for as long as {@code listener} is open, and returns the bound address.
     *
     * @param onFailure called with the reason if listening fails, after which no further request comes
     */
    public static InetSocketAddress listen(
            Entry listener, InetSocketAddress local, Consumer<ConnectRequest> onRequest, Consumer<String> onFailure)
            throws WireException {
        CmPort port = listener.owner.adopt(new CmPort(
                listener.host().resources.devices(),
                request -> onRequest.accept(new ConnectRequest(request, listener)),
                onFailure));
        return WireException.get(
                () -> port.open(local, listener.host().options().get(Option.TRAFFIC_CLASS)));
    }

    public byte[] data() {
        return request.data();
    }

    public InetSocketAddress localAddress() {
        return request.localAddress();
    }

    public InetSocketAddress remoteAddress() {
        return request.remoteAddress();
    }

    /** Rejects the request with private data, and counts a handshake error. */
    public void reject(byte[] answer) {
        listener.add(Counter.HANDSHAKE_ERRORS, 1);
        request.reject(answer);
    }

    /** Rejects the request, unless it has been accepted. */
    public void close() {
        request.close();
    }

    /** Runs an action once the request has been answered, or the peer has given up. */
    public void whenClosed(Runnable action) {
        request.whenClosed(action);
    }
}
