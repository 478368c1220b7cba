package dev.hawser.internal.report;

import dev.hawser.Counter;
import java.lang.invoke.VarHandle;

/** Counters that one loop writes and any thread reads. Those of the data path are fields, which cost an instruction each. */
public final class Counters {
    private static final int KINDS = Counter.values().length;

    private final long[] values = new long[KINDS];
    private final Counters total;
    private long messagesSent;
    private long bytesSent;
    private long messagesReceived;
    private long bytesReceived;
    private long framesSent;
    private long rdmaSent;
    private long rdmaReceived;
    private long tcpSent;
    private long tcpReceived;

    /** Whatever is added here is also added to {@code total}, which the same loop must write. */
    public Counters(Counters total) {
        this.total = total;
    }

    private Counters() {
        this.total = this;
    }

    /** Returns counters that add to no others. */
    public static Counters root() {
        return new Counters(new Counters());
    }

    @SuppressWarnings("EnumOrdinal") // The index never leaves this object.
    public void add(Counter counter, long amount) {
        values[counter.ordinal()] += amount;
        total.values[counter.ordinal()] += amount;
    }

    public void addSent(long messages, long bytes) {
        messagesSent += messages;
        bytesSent += bytes;
        total.messagesSent += messages;
        total.bytesSent += bytes;
    }

    public void addReceived(long messages, long bytes) {
        messagesReceived += messages;
        bytesReceived += bytes;
        total.messagesReceived += messages;
        total.bytesReceived += bytes;
    }

    public void addFrameSent(boolean rdma, long bytes) {
        framesSent++;
        total.framesSent++;
        if (rdma) {
            rdmaSent += bytes;
            total.rdmaSent += bytes;
        } else {
            tcpSent += bytes;
            total.tcpSent += bytes;
        }
    }

    public void addFrameReceived(boolean rdma, long bytes) {
        if (rdma) {
            rdmaReceived += bytes;
            total.rdmaReceived += bytes;
        } else {
            tcpReceived += bytes;
            total.tcpReceived += bytes;
        }
    }

    /** Counts a connection's end: as a close that took so long, or as a handshake error if it never opened. */
    public void addEnd(boolean opened, long closingNs) {
        add(opened ? Counter.CONNECTIONS_CLOSED : Counter.HANDSHAKE_ERRORS, 1);
        add(Counter.CLOSE_NANOS, opened ? closingNs : 0);
    }

    @SuppressWarnings("EnumOrdinal")
    public long get(Counter counter) {
        // The loop writes plainly, so this keeps a caller that polls from reading only once.
        VarHandle.acquireFence();
        return values[counter.ordinal()]
                + switch (counter) {
                    case MESSAGES_SENT -> messagesSent;
                    case BYTES_SENT -> bytesSent;
                    case MESSAGES_RECEIVED -> messagesReceived;
                    case BYTES_RECEIVED -> bytesReceived;
                    case FRAMES_SENT -> framesSent;
                    case RDMA_BYTES_SENT -> rdmaSent;
                    case RDMA_BYTES_RECEIVED -> rdmaReceived;
                    case TCP_BYTES_SENT -> tcpSent;
                    case TCP_BYTES_RECEIVED -> tcpReceived;
                    default -> 0;
                };
    }
}
