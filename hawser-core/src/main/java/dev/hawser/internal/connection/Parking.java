package dev.hawser.internal.connection;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.internal.report.Counters;
import java.util.List;

/**
 * Judges when a connection can give up its queue pairs, and when it is worth having them again. A <em>parked</em> connection waits on its TCP socket. That loses nothing, for the same reason as a failover.
 */
final class Parking {
    /** How long a connection must be quiet to be idle, and how long it keeps its queue pairs at least. */
    private static final long QUIET_NS = 500_000_000;

    /** This end cannot see the peer's device read or write its memory, so it waits longer while that is possible. */
    private static final long LENDING_QUIET_NS = 10_000_000_000L;

    /** A parked connection is busy if it moves this much in one tick, or anything in two ticks in a row. */
    private static final long BUSY_BYTES = 64 * 1024;

    /** After this long the shortage may well be over, so any traffic is reason enough to try. */
    private static final long RETRY_NS = 30_000_000_000L;

    private static final List<Counter> TRAFFIC = List.of(
            Counter.RDMA_BYTES_SENT,
            Counter.RDMA_BYTES_RECEIVED,
            Counter.TCP_BYTES_SENT,
            Counter.TCP_BYTES_RECEIVED,
            Counter.RDMA_BYTES_READ,
            Counter.RDMA_BYTES_WRITTEN);

    private final ConnectionState connection;
    private final Counters counters;
    private final Paths paths;
    private final List<PathConnector> rails;
    private long trafficAtTick;
    private long trafficSeen;
    private boolean movedInLastTick;
    private long activeNs;

    // When the queue pairs last came or went, and how far the messages had got by then.
    private long changedNs;
    private long messagesAtChange;

    Parking(ConnectionState connection, Paths paths, List<PathConnector> rails) {
        this.connection = connection;
        this.counters = connection.counters();
        this.paths = paths;
        this.rails = rails;
    }

    void onRailChanged() {
        changedNs = connection.loop().nowNs();
        activeNs = changedNs;
        messagesAtChange = messagesDone();
        trafficAtTick = traffic(changedNs);
        movedInLastTick = false;
    }

    void tick(long nowNs) {
        long moved = traffic(nowNs) - trafficAtTick;
        trafficAtTick += moved;
        if (moved >= BUSY_BYTES || (moved > 0 && (movedInLastTick || nowNs - changedNs >= RETRY_NS))) {
            rails.forEach(PathConnector::wakeIfClient);
        }
        movedInLastTick = moved > 0;
    }

    boolean isIdle(long nowNs) {
        long quietNs = connection.remote().isLending() ? LENDING_QUIET_NS : QUIET_NS;
        return nowNs - activeNs >= quietNs && trafficSeen == traffic(nowNs) && canPark();
    }

    /** A large message that is cut off starts again, so a turn lasts until one has got through, if that can be. */
    boolean hasHadItsTurn(long nowNs) {
        long longestNs =
                connection.negotiated().options().get(Option.PEER_TIMEOUT).toNanos();
        return nowNs - changedNs >= (messagesDone() != messagesAtChange ? QUIET_NS : longestNs) && canPark();
    }

    void park(String why) {
        connection.guarded(() -> {
            counters.add(Counter.PARKINGS, 1);
            rails.forEach(rail -> rail.parkIfUp(why));
        });
    }

    private boolean canPark() {
        return connection.phase() == ConnectionPhase.OPEN && paths.tcp().isPresent();
    }

    private long messagesDone() {
        return counters.get(Counter.MESSAGES_RECEIVED)
                + counters.get(Counter.RDMA_BYTES_READ)
                + counters.get(Counter.RDMA_BYTES_WRITTEN)
                + connection.streams().confirmedBytes();
    }

    private long traffic(long nowNs) {
        long bytes = 0;
        for (int i = 0; i < TRAFFIC.size(); i++) {
            bytes += counters.get(TRAFFIC.get(i));
        }
        activeNs = bytes == trafficSeen ? activeNs : nowNs;
        trafficSeen = bytes;
        return bytes;
    }
}
