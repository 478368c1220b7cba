package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.memory.Chunk;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The receives of a queue pair, in the order in which they complete. A place keeps its buffer, to be posted again as it is. */
final class ReceiveRing {
    /** One place. */
    static final class Receive {
        @Nullable
        Chunk buffer;

        long address;
        int length;
        int key;
    }

    private final Receive[] places;
    private int next;
    private int oldest;
    private int outstanding;

    ReceiveRing(int depth) {
        places = new Receive[depth];
        Arrays.setAll(places, _ -> new Receive());
    }

    /** Returns the depth rounded up to a power of two, as devices round it. */
    int slots() {
        return Integer.highestOneBit(2 * places.length - 1);
    }

    int outstanding() {
        return outstanding;
    }

    /** Returns the place that is posted next. */
    Receive next() {
        return places[next];
    }

    /** Stages the next places. */
    void stage(QueuePairHandle queue, long workId, int count) {
        for (int i = 0; i < count; i++) {
            Receive place = places[next];
            queue.stageReceive(workId, place.address, place.length, place.key);
            next = next + 1 < places.length ? next + 1 : 0;
            outstanding++;
        }
    }

    /** Returns the place of the receive that has completed. */
    Receive completed() {
        Receive done = places[oldest];
        oldest = oldest + 1 < places.length ? oldest + 1 : 0;
        outstanding--;
        return done;
    }

    /** The device has let go of every buffer. */
    void clear() {
        for (Receive place : places) {
            if (place.buffer != null) {
                place.buffer.release();
                place.buffer = null;
            }
        }
        outstanding = 0;
    }
}
