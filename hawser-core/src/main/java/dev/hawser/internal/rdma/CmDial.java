package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** The client's steps: address, route, connect. */
final class CmDial {
    /** The kernel's own limit on each look-up. Hawser's deadline usually comes first, and never relies on this one. */
    private static final int RESOLVE_MS = 30_000;

    /** The server still has a connection with a former queue pair of this number, and drops that as it says so. */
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
        CmConnection end = queuePair.adopt(new CmConnection(queuePair, events, this::onEvent));
        end.own(events.channel().createId(tuning.trafficClass()));
        await(CmEvent.Kind.ADDR_RESOLVED, "the address of ");
        end.id().resolveAddress(from, to, RESOLVE_MS);
    }

    private void onEvent(CmConnection end, CmEvent event) throws FabricException {
        if (event.kind() == CmEvent.Kind.REJECTED
                && event.status() == STALE_CONNECTION
                && awaited == CmEvent.Kind.CONNECT_RESPONSE
                && attempts < CmSetup.PORT_ATTEMPTS) {
            end.close();
            start();
            return;
        }
        if (event.kind() != awaited) {
            if (awaited != null || event.kind() != CmEvent.Kind.UNREACHABLE) {
                end.onUnexpected(event);
            }
            return;
        }
        switch (event.kind()) {
            case ADDR_RESOLVED -> {
                CmConnection.checkDevice(end.id(), queuePair);
                await(CmEvent.Kind.ROUTE_RESOLVED, "a route to ");
                end.id().resolveRoute(RESOLVE_MS);
            }
            case ROUTE_RESOLVED -> {
                await(
                        queuePair.isIwarp() ? CmEvent.Kind.ESTABLISHED : CmEvent.Kind.CONNECT_RESPONSE,
                        "an answer from ");
                end.connect(data, error -> onConnectFailed(end, error));
            }
            case CONNECT_RESPONSE -> {
                end.ready(tuning);
                end.id().establish();
                finish();
            }
            default -> finish();
        }
    }

    private void onConnectFailed(CmConnection end, FabricException error) {
        boolean portTaken = error.errno() == Errno.EADDRINUSE || error.errno() == Errno.EADDRNOTAVAIL;
        if (portTaken && attempts < CmSetup.PORT_ATTEMPTS) {
            end.close();
            end.attempt(this::start);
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
