package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** The client's side of RDMA-CM set-up: resolves the address, resolves the route, and connects. */
final class CmDial {
    /**
     * The kernel's timeout for each resolution. Hawser's own deadline usually expires first, and does not depend on it.
     */
    private static final int RESOLVE_MS = 30_000;

    /**
     * The reject reason when the server still has a connection to an earlier queue pair with the same number. The
     * server drops that connection as it rejects, so another attempt can succeed.
     */
    static final int STALE_CONNECTION = 10;

    private final QueuePair queuePair;
    private final InetAddress from;
    private final InetSocketAddress to;
    private final byte[] data;
    private final CmTuning tuning;
    private final Runnable connected;
    private CmEvent.@Nullable Kind awaited;
    private int attempts;

    CmDial(
            QueuePair queuePair,
            InetAddress from,
            InetSocketAddress to,
            byte[] data,
            CmTuning tuning,
            Runnable connected) {
        this.queuePair = queuePair;
        this.from = from;
        this.to = to;
        this.data = data;
        this.tuning = tuning;
        this.connected = connected;
    }

    void start() throws FabricException {
        attempts++;
        CmEvents events = queuePair.local().device().devices().cmEvents();
        CmConnection connection = queuePair.adopt(new CmConnection(queuePair, events, this::onEvent));
        connection.own(events.channel().createId(tuning.trafficClass()));
        await(CmEvent.Kind.ADDR_RESOLVED, "the address of ");
        connection.id().resolveAddress(from, to, RESOLVE_MS);
    }

    private void onEvent(CmConnection connection, CmEvent event) throws FabricException {
        if (event.kind() == CmEvent.Kind.REJECTED
                && event.status() == STALE_CONNECTION
                && awaited == CmEvent.Kind.CONNECT_RESPONSE
                && attempts < CmSetup.PORT_ATTEMPTS) {
            connection.close();
            start();
            return;
        }
        if (event.kind() != awaited) {
            if (awaited != null || event.kind() != CmEvent.Kind.UNREACHABLE) {
                connection.onUnexpected(event);
            }
            return;
        }
        switch (event.kind()) {
            case ADDR_RESOLVED -> {
                CmConnection.checkDevice(connection.id(), queuePair);
                await(CmEvent.Kind.ROUTE_RESOLVED, "a route to ");
                connection.id().resolveRoute(RESOLVE_MS);
            }
            case ROUTE_RESOLVED -> {
                await(
                        queuePair.isIwarp() ? CmEvent.Kind.ESTABLISHED : CmEvent.Kind.CONNECT_RESPONSE,
                        "an answer from ");
                connection.connect(data, error -> onConnectFailed(connection, error));
            }
            case CONNECT_RESPONSE -> {
                connection.ready(tuning);
                connection.id().establish();
                finish();
            }
            default -> finish();
        }
    }

    private void onConnectFailed(CmConnection connection, FabricException error) {
        boolean portTaken = error.errno() == Errno.EADDRINUSE || error.errno() == Errno.EADDRNOTAVAIL;
        if (portTaken && attempts < CmSetup.PORT_ATTEMPTS) {
            connection.close();
            connection.attempt(this::start);
        } else {
            queuePair.failByPeer(error.getMessage() + ", dialling " + Addresses.format(to));
        }
    }

    private void await(CmEvent.Kind kind, String what) {
        awaited = kind;
        queuePair.awaits(what + Addresses.format(to));
    }

    private void finish() {
        awaited = null;
        queuePair.movedByCm(QueuePairState.RTS);
        connected.run();
    }
}
