package dev.hawser.internal.connection;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.remote.Conduit;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Which paths a connection has and what follows when they come and go: the upgrade or fallback at the start, failover
 * later, and a replaced TCP socket.
 */
final class Routing {
    private final Link link;
    private final Site site;
    private final Terms terms;
    private final Carriers carriers;
    private final Liveness liveness;
    private final Counters counters;
    private final List<Rail> rails = new ArrayList<>();
    private final Map<Rail, String> failedAtFirst = new LinkedHashMap<>();
    private Runnable onSocketLost = () -> {};
    private volatile Transport transport;
    private int resumed;
    private boolean hadRdma;

    Routing(Link link, Site site, Terms terms, Carriers carriers, Liveness liveness, Counters counters) {
        this.link = link;
        this.site = site;
        this.terms = terms;
        this.carriers = carriers;
        this.liveness = liveness;
        this.counters = counters;
        this.transport = new Transport(false, terms.addresses(), Optional.of("the handshake is not over"));
        for (int index = 0; index < terms.railCount(); index++) {
            rails.add(new Rail(link, this, index, site, terms, carriers));
        }
    }

    /** Any thread may ask. */
    Transport transport() {
        return transport;
    }

    List<Conduit.Berth> berths() {
        return !transport.rdma()
                ? List.of()
                : rails.stream().flatMap(rail -> rail.berth().stream()).toList();
    }

    void onSocketLost(Runnable action) {
        onSocketLost = action;
    }

    void start(Held<StreamSocket> socket) throws FabricException {
        addSocket(socket, terms);
        Optional<String> ruledOut = terms.rdmaRuledOut();
        if (ruledOut.isPresent() && terms.own().link().isEmpty()) {
            fallBack(ruledOut.get());
        } else if (ruledOut.isPresent()) {
            if (terms.client()) {
                carriers.tell(new Control.Ready());
            }
        } else if (terms.client()) {
            rails.forEach(Rail::offer);
        }
    }

    /**
     * Returns the socket while no RDMA path has been up and none is being set up. If it fails now, the connection is
     * lost. If a path comes up first, the peer has read that set-up from this socket, and so everything before it.
     * Waiting control frames go first, since one may be what tells the peer to expect data.
     */
    Optional<TcpPath> onlyPath() {
        Carrier[] all = carriers.all();
        return !hadRdma && all.length == 1 && !all[0].hasControl() && all[0].path() instanceof TcpPath socket
                ? Optional.of(socket)
                : Optional.empty();
    }

    /** Takes a new socket in place of the old one, unless a later one has overtaken it, or nothing can have bridged the gap. */
    void resume(Held<StreamSocket> socket, Terms later) {
        if (!link.isCarrying() || !hadRdma || later.resumeAttempt() - resumed <= 0) {
            socket.close();
            return;
        }
        resumed = later.resumeAttempt();
        carriers.tcp().ifPresent(carriers::remove);
        try {
            addSocket(socket, later);
            liveness.acquit();
            link.flushSoon();
        } catch (FabricException e) {
            socket.close();
            resumeFailed(e);
        }
    }

    void resumeFailed(FabricException error) {
        if (carriers.tcp().isEmpty()) {
            socketGone("its new TCP socket failed: " + error.getMessage());
        }
    }

    void onControl(Carrier via, Control.AboutPath control) throws Violation {
        if (control.rail() >= rails.size()) {
            throw new Violation("it used rail " + control.rail() + ", but " + rails.size() + " were agreed");
        }
        rails.get(control.rail()).onControl(via, control);
    }

    /** An end that has lost a named link's tie-break drops its socket. So each opens only when the other has spoken again. */
    void onReady(Carrier via) throws Violation {
        if (!link.isUpgrading() || terms.rdmaRuledOut().isEmpty()) {
            throw new Violation("it sent Ready out of turn");
        }
        if (!terms.client()) {
            via.send(new Control.Ready());
        }
        fallBack(terms.rdmaRuledOut().get());
    }

    /** The peer has sent what only an open connection sends. A client may learn from that how the handshake ended. */
    void onTraffic(Carrier via) {
        if (via.rail != null) {
            via.rail.onTraffic();
        } else if (link.isUpgrading() && terms.client() && terms.failover() && !failedAtFirst.isEmpty()) {
            // The server opened on a rail that this end then lost, and failed over while another rail is still on its
            // way.
            fallBack(failedAtFirst.values().iterator().next());
        }
    }

    void onRailUp() {
        hadRdma = true;
        showTransport("");
        link.note("rdma-up", "");
        if (link.isUpgrading()) {
            link.open();
        }
        link.flushSoon();
    }

    void onRailDown(Rail rail, boolean wasUp, String reason) {
        if (!link.isUpgrading()) {
            if (wasUp && carryOn(reason) && link.isCarrying()) {
                counters.add(Counter.FAILOVERS, 1);
                link.note("failover", reason);
                site.loop()
                        .errors()
                        .warn(
                                "failover",
                                "the connection to " + terms.peerAddress() + " carries on over "
                                        + (transport.rdma() ? transport.detail() : "TCP") + ": " + reason);
            }
        } else if (failedAtFirst.put(rail, reason) == null && failedAtFirst.size() == rails.size()) {
            fallBack(reason);
        }
    }

    void onSocketDown(Carrier tcp, String cause) {
        if (carriers.remove(tcp)) {
            socketGone(cause);
        }
    }

    private void socketGone(String cause) {
        if (link.isParting() && !carriers.up().isEmpty()) {
            link.partSoon();
        } else if (!link.isCarrying()) {
            link.lose(cause);
        } else if (carryOn(cause)) {
            liveness.challenge(cause);
            onSocketLost.run();
        }
    }

    private void addSocket(Held<StreamSocket> socket, Terms with) throws FabricException {
        Carrier tcp = new Carrier(link, this, null);
        TcpPath path =
                tcp.carry(new TcpPath(site.loop(), site.pool(), site.socketBuffers(), socket, with.addresses(), tcp));
        try {
            path.open();
        } catch (FabricException e) {
            path.close();
            throw e;
        }
        tcp.up = true;
        carriers.add(tcp);
    }

    private void fallBack(String reason) {
        if (terms.rdmaRequired()) {
            link.end(
                    rails.stream().anyMatch(Rail::metShortage)
                            ? Ending.failure(
                                    new HawserException.Limit(
                                            "RDMA with " + terms.peerAddress() + " could not be set up: " + reason,
                                            null),
                                    Control.Cause.RDMA_UNAVAILABLE,
                                    reason)
                            : Ending.noRdma(terms.peerAddress(), reason));
            return;
        }
        if (terms.own().mode() == TransportMode.AUTO) {
            counters.add(Counter.FALLBACKS, 1);
            link.note("fallback", reason);
        }
        showTransport(reason);
        link.open();
    }

    /** A path that was in use has gone. Returns whether the connection goes on. */
    private boolean carryOn(String cause) {
        List<Carrier> left = carriers.carryingData();
        boolean usable = !left.isEmpty() && terms.failover() && (left.getFirst().isRdma() || !terms.rdmaRequired());
        if (left.isEmpty() || (!usable && link.isCarrying())) {
            // The peer may have said why before its queue pair went.
            carriers.tcp().ifPresent(tcp -> ((TcpPath) tcp.path()).readWaiting());
            link.lose(liveness.explain(cause));
            return false;
        }
        if (link.isCarrying()) {
            showTransport(cause);
            liveness.active();
        }
        link.flushSoon();
        return true;
    }

    private void showTransport(String fallbackReason) {
        List<Carrier> carrying = carriers.carryingData();
        boolean rdma = carrying.getFirst().isRdma();
        String detail =
                carrying.stream().map(carrier -> carrier.path().describe()).collect(Collectors.joining(" and "));
        transport = new Transport(rdma, detail, rdma ? Optional.empty() : Optional.of(fallbackReason));
    }
}
