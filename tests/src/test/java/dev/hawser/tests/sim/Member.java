package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Resource;
import dev.hawser.TransportMode;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimProcess;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One process of a run: its node, its listener, and the applications on its connections. */
final class Member {
    static final int PORT = 7471;

    final Host host;
    final Model model;
    final Options options;
    private final SimNode sim;
    private final List<End> ends = new ArrayList<>();
    private final List<Attempt> attempts = new ArrayList<>();
    private final List<Partner> partners = new ArrayList<>();
    private final Map<Kind, Integer> whenNew;
    private Listener listener;
    private CompletableFuture<Void> listenerClosed = CompletableFuture.completedFuture(null);
    private CompletableFuture<Void> closed;

    Member(Host host, SimFabric fabric, Model model, Options options) throws HawserException {
        this.host = host;
        this.model = model;
        this.options = options;
        this.sim = SimNode.open(fabric, options);
        this.whenNew = new EnumMap<>(fabric.process().counts());
        if (options.get(Option.TRANSPORT) == TransportMode.RDMA) {
            model.requireRdma();
        }
    }

    Node node() {
        return sim.node();
    }

    SimProcess process() {
        return sim.process();
    }

    long turns() {
        return sim.turns();
    }

    List<End> ends() {
        return List.copyOf(ends);
    }

    String address() {
        return host.address().getHostAddress() + ":" + PORT;
    }

    /** Listens, and gives each connection the next script. */
    void listen(Supplier<Script> scripts) {
        try {
            listener = node().listen(":" + PORT, Options.defaults(), (_, _) -> {
                model.callback(this, () -> {}, model::broken);
                return true;
            });
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
        listener.onAccept(connection -> model.callback(
                this,
                () -> adopt(connection, false, scripts.get()),
                () -> ends.getLast().handlerThrew()));
    }

    Attempt dial(String address, Options overrides, Script script) {
        attempts.add(new Attempt(this, address, overrides, script));
        return attempts.getLast();
    }

    Attempt dial(Member server, Script script) {
        return dial(server.address(), Options.defaults(), script);
    }

    List<Partner> partners() {
        return List.copyOf(partners);
    }

    void add(Partner partner) {
        partners.add(partner);
    }

    void deleteLinks() {
        partners.forEach(Partner::delete);
    }

    End adopt(Connection connection, boolean dialer, Script script) {
        return adopt(connection, dialer, script, false);
    }

    End adopt(Connection connection, boolean dialer, Script script, boolean closing) {
        End end = new End(this, connection, dialer, script);
        ends.add(end);
        if (closed != null || closing) {
            end.closedByNode();
        }
        end.start();
        return end;
    }

    void cancelAttempts() {
        model.broken();
        List.copyOf(attempts).forEach(attempt -> attempt.future.cancel(true));
    }

    void closeListener() {
        if (listener != null) {
            model.world.log(this, "closes its listener");
            model.broken();
            listenerClosed = listener.closeAsync();
            listener = null;
            model.deadline(process(), "closing the listener", Duration.ZERO, listenerClosed);
        }
    }

    boolean listenerIsClosed() {
        return listener == null && listenerClosed.isDone();
    }

    void close() {
        if (closed == null) {
            model.world.log(this, "closes its node");
            model.broken();
            ends.forEach(End::closedByNode);
            closed = node().closeAsync();
            model.deadline(
                    process(),
                    "closing the node",
                    options.get(Option.CLOSE_TIMEOUT).multipliedBy(2),
                    closed);
        }
    }

    boolean isClosed() {
        return closed != null && closed.isDone();
    }

    void kill() {
        model.broken();
        process().kill();
    }

    void freeze() {
        model.broken();
        process().freeze();
    }

    boolean isAlive() {
        return closed == null && !process().isDead();
    }

    /** Returns whether everything that its application began has ended, but for named links that are at rest. */
    boolean isQuiet() {
        for (End end : ends) {
            if (!end.isOver() && (!end.link.rests || end.leftEarly())) {
                return false;
            }
        }
        return process().isDead()
                || (attempts.stream().allMatch(Attempt::isOver)
                        && partners.stream().noneMatch(Partner::isBeingDeleted)
                        && listenerClosed.isDone()
                        && (closed == null || closed.isDone()));
    }

    /** Returns whether, by the simulated kernel's count, it holds only what a new node and its listener do. */
    boolean isAtBaseline() {
        if (!isAlive()) {
            return process().counts().isEmpty() && (process().isDead() || sim.isStopped());
        }
        Map<Kind, Integer> expected = new EnumMap<>(whenNew);
        if (listener != null) {
            expected.merge(Kind.LISTENER, 1, Integer::sum);
            expected.merge(Kind.WATCH, 1, Integer::sum);
        }
        return process().counts().equals(expected) && process().pinned().used() == 0;
    }

    /** Returns whether it has one socket for each living connection, and no more queue pairs or ids than those have rails. */
    boolean holdsOnlyItsConnections() {
        long living = ends.stream().filter(end -> !end.isOver()).count();
        // A connection in shared memory does not replace a TCP socket that it has lost.
        int sharing = process().count(Kind.UNIX_SOCKET);
        return process().count(Kind.SOCKET) <= living
                && process().count(Kind.SOCKET) + sharing >= living
                && sharing <= living
                && process().count(Kind.CM_LISTENER) == 0
                && process().count(Kind.CM_ID) <= living * host.rails()
                && process().count(Kind.QUEUE_PAIR) <= living * host.rails();
    }

    /** Checks, at baseline, that the engine's own books agree. */
    void verifyBooks() {
        if (process().isDead()) {
            return;
        }
        long opened = node().count(Counter.CONNECTIONS_OPENED);
        long ended = node().count(Counter.CONNECTIONS_CLOSED);
        if (opened != ended || opened < ends.size()) {
            model.world.violation(
                    this,
                    "had " + ends.size() + " connections, and counts " + opened + " opened and " + ended + " closed");
        }
        for (Resource root : node().resources()) {
            for (Resource entry : root.flatten()) {
                if (closed != null
                        || entry.pinnedBytes() > 0
                        || List.of("connection", "peer", "port-hold", "lease", "region")
                                .contains(entry.kind())) {
                    model.world.violation(this, "its ledger still has " + entry);
                }
            }
        }
    }

    @Override
    public String toString() {
        return process().toString();
    }
}
