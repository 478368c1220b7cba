package dev.hawser.internal.path;

/**
 * The bytes that one rail has been given and not yet delivered, and how fast it has delivered lately. Large messages and remote memory both share rails by it, so that all rails finish at about the same time.
 */
public final class Backlog {
    /** The piece in which work is shared among several rails. */
    public static final int PIECE = 256 * 1024;

    /** What the quickest of several rails may hold. It keeps a link of 400 Gbit/s and 20 µs busy. */
    private static final int MOST = 8 * PIECE;

    /** The rate is that of about this many of the latest bytes. */
    private static final long REMEMBERED = 32L * PIECE;

    private long bytes;
    private long sinceNs;

    // The time during which it had a backlog, and what it delivered. Until then it counts as quick.
    private long busyNs = 1000;
    private long delivered = PIECE;

    public long bytes() {
        return bytes;
    }

    public void add(long count, long nowNs) {
        sinceNs = bytes == 0 ? nowNs : sinceNs;
        bytes += count;
    }

    public void remove(long count, long nowNs) {
        bytes -= count;
        busyNs += nowNs - sinceNs;
        sinceNs = nowNs;
        delivered += count;
        if (delivered > REMEMBERED) {
            delivered /= 2;
            busyNs = busyNs / 2 + 1;
        }
    }

    public double nsPerByte() {
        return (double) busyNs / (double) delivered;
    }

    /** Estimates when one more piece would be delivered. */
    public double nextDoneNs() {
        return (double) (bytes + PIECE) * nsPerByte();
    }

    /** Returns whether it should get another piece. It may hold one beyond its share, so that its rate can show a rise. */
    public boolean hasRoom(double quickestNsPerByte) {
        return (double) bytes <= MOST * quickestNsPerByte / nsPerByte();
    }
}
