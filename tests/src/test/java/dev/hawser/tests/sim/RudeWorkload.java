package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * Runs rude applications, and checks that memory stays within each node's bound and that whatever can progress does.
 * Every load is finite, so a stream that starves shows as a run in which nothing moves any more.
 */
final class RudeWorkload {
    /** Under {@code peer-timeout}, so that a deadlock is reported before an abort breaks it. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    /** Covers a fault's length, or a holder's {@code peer-timeout} and then that of a waiter who came late. */
    private static final Duration LONG_PATIENCE = Duration.ofSeconds(65);

    /** Long enough for the abort of a connection that holds a reserve, whether it is due or not. */
    private static final Duration LINGER = Duration.ofSeconds(25);

    private static final Duration LONGEST_RUN = Duration.ofMinutes(40);
    private static final Duration GLANCE = Duration.ofMillis(500);
    private static final int EVENTS_PER_CHECK = 16;
    private static final int STREAMS_SHOWN = 4;

    private final Cluster cluster;
    private final List<RudeNode> nodes = new ArrayList<>();
    private final List<RudeEnd> ends = new ArrayList<>();
    private final List<RudeStream> streams = new ArrayList<>();
    private long progressNs;
    private long bytesMoved;
    private long events;
    private boolean stalling;
    private boolean over;

    RudeWorkload(Cluster cluster) {
        this.cluster = cluster;
    }

    RudeNode start(Host host, int memoryLimit, Options options) {
        nodes.add(new RudeNode(cluster, host, memoryLimit, options));
        return nodes.getLast();
    }

    /** Makes a connection on which nobody sends or reads yet, and returns the client's end. */
    RudeEnd connect(RudeNode client, RudeNode server, int streamCount) {
        CompletableFuture<Connection> dial = client.member.node().connectAsync(server.member.address());
        cluster.await("connect ends", dial::isDone);
        Connection accepted = server.accept(cluster);
        String name = "link" + (ends.size() / 2 + 1);
        RudeEnd near = new RudeEnd(this, client, dial.join(), name, streamCount);
        near.pairWith(new RudeEnd(this, server, accepted, name, streamCount));
        for (RudeEnd end : List.of(near, near.peer())) {
            ends.add(end);
            streams.addAll(end.streams);
        }
        return near;
    }

    void progressed() {
        progressNs = cluster.world.nowNs();
    }

    /** Returns whether some reader stalls for ever, which is the only cause for an abort. */
    boolean hasStallingReader() {
        return stalling;
    }

    boolean isOver() {
        return over;
    }

    /** Lets time pass, checking memory meanwhile, until the condition holds or the time is up. */
    boolean runUntil(BooleanSupplier condition, Duration limit) {
        stalling |= streams.stream().anyMatch(RudeStream::stalls);
        boolean held = cluster.sim.runUntil(
                () -> {
                    if (++events % EVENTS_PER_CHECK == 0) {
                        nodes.forEach(RudeNode::checkMemory);
                    }
                    return condition.getAsBoolean();
                },
                limit);
        nodes.forEach(RudeNode::checkMemory);
        cluster.sim.runFor(Duration.ZERO);
        return held;
    }

    void runFor(Duration time) {
        runUntil(() -> false, time);
    }

    /** Runs until all that can progress has, and fails the run if that stops short. */
    void drain() {
        progressed();
        long giveUpNs = cluster.world.nowNs() + LONGEST_RUN.toNanos();
        do {
            runFor(GLANCE);
            noteTraffic();
            Duration patience = stalling || cluster.model.slowSince(0) ? LONG_PATIENCE : PATIENCE;
            if (cluster.world.nowNs() - progressNs > patience.toNanos()) {
                throw cluster.sim.failure("nothing has moved for " + patience.toSeconds() + " s: " + owed());
            }
            if (cluster.world.nowNs() > giveUpNs) {
                throw cluster.sim.failure("never ends: " + owed());
            }
        } while (streams.stream().anyMatch(stream -> stream.owed() != null));
    }

    /** Drains, judges every connection, and closes the nodes with whatever the applications still hold. */
    void finish() {
        drain();
        if (stalling) {
            runFor(LINGER);
            drain();
        }
        ends.forEach(RudeEnd::verify);
        cluster.sim.runFor(Duration.ZERO);
        over = true;
        ends.forEach(RudeEnd::excuse);
        cluster.shutDown();
    }

    /** A large message on a lossy path is progress long before it has arrived. */
    private void noteTraffic() {
        long bytes = 0;
        for (RudeEnd end : ends) {
            bytes += end.connection.count(Counter.SHM_BYTES_RECEIVED)
                    + end.connection.count(Counter.RDMA_BYTES_RECEIVED)
                    + end.connection.count(Counter.TCP_BYTES_RECEIVED);
        }
        if (bytes != bytesMoved) {
            bytesMoved = bytes;
            progressed();
        }
    }

    private List<String> owed() {
        return streams.stream()
                .filter(stream -> stream.owed() != null)
                .limit(STREAMS_SHOWN)
                .map(RudeStream::describe)
                .toList();
    }
}
