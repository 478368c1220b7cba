package dev.hawser.internal.path;

/** The ranges of logs for which the peer has posted receives, oldest first. There are never more than its credits. */
final class ChunkRequests {
    private static final int CAPACITY = 32;

    private long[] positions = {};
    private long[] logsAndLengths = {};
    private int first;
    private int count;

    boolean isEmpty() {
        return count == 0;
    }

    void add(int log, long position, int length) {
        if (positions.length == 0) {
            logsAndLengths = new long[CAPACITY];
            positions = new long[CAPACITY];
        }
        int index = (first + count++) % CAPACITY;
        positions[index] = position;
        logsAndLengths[index] = (long) log << 32 | length;
    }

    int log() {
        return (int) (logsAndLengths[first] >>> 32);
    }

    long position() {
        return positions[first];
    }

    int length() {
        return (int) logsAndLengths[first];
    }

    void remove() {
        first = (first + 1) % CAPACITY;
        count--;
    }
}
