package dev.hawser.internal.report;

import dev.hawser.Counter;
import dev.hawser.Transport;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The counters of a connection, or of all the connections of a loop. The loop writes them, and any thread reads them.
 *
 * <p>The data path updates only the fields of its own connection's counters. The loop's total adds the open
 * connections' fields when it is read, and absorbs a connection's fields when that connection ends.
 */
public final class Counters {
    private static final Counter[] KINDS = Counter.values();

    private final long[] values = new long[KINDS.length];
    private final @Nullable Counters total;

    /** In a total: the connections that are open. Guarded by the total. */
    private final Set<Counters> open;

    private final List<Tally> tallies = new CopyOnWriteArrayList<>();

    private long messagesReceived;
    private long bytesReceived;
    private long framesSent;
    private long rdmaSent;
    private long rdmaReceived;
    private long tcpSent;
    private long tcpReceived;
    private long shmSent;
    private long shmReceived;

    /** Creates a connection's counters, which count towards {@code total}. */
    public Counters(Counters total) {
        this.total = total;
        this.open = Set.of();
    }

    /** Creates a total. */
    public Counters() {
        this.total = null;
        this.open = new HashSet<>(0);
    }

    @SuppressWarnings("EnumOrdinal") // The index never leaves this object.
    public void add(Counter counter, long amount) {
        values[counter.ordinal()] += amount;
        if (total != null) {
            total.add(counter, amount);
        }
    }

    public void addReceived(long messages, long bytes) {
        messagesReceived += messages;
        bytesReceived += bytes;
    }

    public void addFrameSent(Transport.Kind via, long bytes) {
        framesSent++;
        if (via == Transport.Kind.SHM) {
            shmSent += bytes;
        } else if (via == Transport.Kind.RDMA) {
            rdmaSent += bytes;
        } else {
            tcpSent += bytes;
        }
    }

    public void addFrameReceived(Transport.Kind via, long bytes) {
        if (via == Transport.Kind.SHM) {
            shmReceived += bytes;
        } else if (via == Transport.Kind.RDMA) {
            rdmaReceived += bytes;
        } else {
            tcpReceived += bytes;
        }
    }

    /** Has a tally count towards these counters. Any thread may call it. */
    public void include(Tally tally) {
        tallies.add(tally);
    }

    /** Counts a connection's opening. {@link #addEnd} must follow. */
    public void addOpening() {
        add(Counter.CONNECTIONS_OPENED, 1);
        Counters sum = Objects.requireNonNull(total);
        synchronized (sum) {
            sum.open.add(this);
        }
    }

    /**
     * Counts a connection's end: as a close that took {@code closingNs}, or as a handshake error if it never opened.
     */
    public void addEnd(boolean opened, long closingNs) {
        add(opened ? Counter.CONNECTIONS_CLOSED : Counter.HANDSHAKE_ERRORS, 1);
        add(Counter.CLOSE_NANOS, opened ? closingNs : 0);
        Counters sum = Objects.requireNonNull(total);
        synchronized (sum) {
            sum.open.remove(this);
            for (Counter counter : KINDS) {
                sum.add(counter, ofDataPath(counter));
            }
        }
    }

    @SuppressWarnings("EnumOrdinal")
    public synchronized long get(Counter counter) {
        long count = values[counter.ordinal()] + ofDataPath(counter);
        for (Counters connection : open) {
            count += connection.ofDataPath(counter);
        }
        return count;
    }

    private long ofDataPath(Counter counter) {
        return switch (counter) {
            case MESSAGES_RECEIVED -> messagesReceived;
            case BYTES_RECEIVED -> bytesReceived;
            case FRAMES_SENT -> framesSent;
            case RDMA_BYTES_SENT -> rdmaSent;
            case RDMA_BYTES_RECEIVED -> rdmaReceived;
            case TCP_BYTES_SENT -> tcpSent;
            case TCP_BYTES_RECEIVED -> tcpReceived;
            case SHM_BYTES_SENT -> shmSent;
            case SHM_BYTES_RECEIVED -> shmReceived;
            case MESSAGES_SENT, BYTES_SENT, CALLS_STARTED, CALLS_ENDED, CALL_NANOS, CALL_TIMEOUTS, CALL_ERRORS ->
                tallies.stream().mapToLong(tally -> tally.get(counter)).sum();
            default -> 0;
        };
    }
}
