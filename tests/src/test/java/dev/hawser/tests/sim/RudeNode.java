package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A node with rude applications on it. It holds the node to its bound on memory, measured from outside the engine. */
final class RudeNode {
    static final int KIB = 1024;

    /** A {@code memory-limit} far above all that a run sends, so that no refusal or abort can be blamed on it. */
    static final int ROOMY = 256 * KIB * KIB;

    /** The floors of a stream's two logs, for messages and for replies. */
    private static final int FIRST_STREAM_RECEIVE_FLOORS = 2 * 16 * KIB;

    private static final int OTHER_STREAM_RECEIVE_FLOORS = 2 * KIB;
    private static final int SEND_FLOORS = 2 * (4 * KIB + 256);

    /** One partly used slab for each size of buffer up to the largest message. */
    private static final int SLABS_PER_LOOP = 4 * KIB * KIB;

    private static final int RECEIVE_BUFFER = 68 * KIB;
    private static final int SOCKET_BUFFERS = 4 * RECEIVE_BUFFER;

    final Member member;
    final int memoryLimit;
    final List<RudeEnd> ends = new ArrayList<>();
    private Connection accepted;
    private long bound;
    private long allowance;
    private long peak;

    RudeNode(Cluster cluster, Host host, int memoryLimit, Options options) {
        this.memoryLimit = memoryLimit;
        this.member = cluster.start(host, host.newProcess(), limited(options, memoryLimit));
        cluster.world.log(host, "runs with", member.options);
        int loops = options.get(Option.LOOPS);
        int largest = options.get(Option.MAX_MESSAGE_SIZE);
        // One callAsync that is larger than the whole budget has a reserve of its own.
        bound = memoryLimit + (2L + loops + (largest > memoryLimit / 2 ? 1 : 0)) * largest;
        allowance = (long) loops * SLABS_PER_LOOP;
        try {
            member.node().listen(":" + Member.PORT).onAccept(connection -> accepted = connection);
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Options limited(Options options, int memoryLimit) {
        return options.toBuilder()
                .set("memory-limit", memoryLimit / KIB + " KiB")
                .build();
    }

    /** Waits for the connection that has just been dialled. */
    Connection accept(Cluster cluster) {
        cluster.sim.await(this + " accepts", Duration.ofSeconds(10), () -> accepted != null);
        Connection connection = accepted;
        accepted = null;
        return connection;
    }

    void add(RudeEnd end) {
        ends.add(end);
        int streams = end.streams.size();
        bound += FIRST_STREAM_RECEIVE_FLOORS + (streams - 1L) * OTHER_STREAM_RECEIVE_FLOORS;
        bound += (long) streams * SEND_FLOORS;
        allowance += SOCKET_BUFFERS;
        if (end.connection.transport().rdma()) {
            // A failed queue pair keeps its receives until they are flushed, while the next one posts its own.
            allowance += 2L * (member.options.get(Option.RECEIVE_DEPTH) + 2) * RECEIVE_BUFFER;
        }
    }

    boolean isRoomy() {
        return memoryLimit >= ROOMY;
    }

    /** Returns the most payload that it was seen to hold. */
    long peak() {
        return peak;
    }

    /** Runs between two turns of a loop, when the counters are up to date. */
    void checkMemory() {
        long unread = 0;
        long unconfirmed = 0;
        for (RudeEnd end : ends) {
            // The engine takes an aborted connection's memory back some time before the application hears of it.
            if (!end.hasFailed() && !end.mayBeAborted()) {
                unread += end.unfinishedBytes();
                unconfirmed += end.unconfirmedBytes();
            }
        }
        if (unread + unconfirmed > bound) {
            // This is slow to count, so it is left out until it matters.
            long droppable = ends.stream()
                    .flatMap(end -> end.streams.stream())
                    .mapToLong(RudeStream::droppableBytes)
                    .sum();
            unread = Math.max(0, unread - droppable);
        }
        peak = Math.max(peak, unread + unconfirmed);
        if (unread + unconfirmed > bound) {
            violation(
                    "holds " + unread + " bytes received and " + unconfirmed + " to send, over its bound of " + bound);
        }
        // Buffers come in sizes that double, so one may be half empty.
        long allowed = 2 * bound + allowance;
        long allocated = member.process().memory().used();
        if (allocated > allowed) {
            violation("has allocated " + allocated + " bytes, where its bound and its buffers explain " + allowed);
        }
    }

    private void violation(String rule) {
        member.model.world.violation(this, rule + " (memory-limit is " + memoryLimit + ")");
    }

    @Override
    public String toString() {
        return member.toString();
    }
}
