package dev.hawser.internal.stream;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Timing;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;

/**
 * Tells the peer which of a stream's calls this end has given up, and what this end's clock reads. These frames are in no log, so they overtake the requests that wait for room. Runs on the loop, except for {@link #add}.
 */
final class Cancellations {
    private static final int REMEMBERED = 1024;

    /** Longer than it takes to notice that a path has died. */
    private static final long REMEMBER_NS = 60_000_000_000L;

    private final StreamState stream;
    private final Loop loop;

    /** No longer than the calls that were open at once, since a path that takes no frame takes no request either. */
    private Deque<Integer> unsent = new ArrayDeque<>(0);

    private Deque<Integer> recent = new ArrayDeque<>(0);
    private long lastSentNs;
    private boolean due;

    Cancellations(StreamState stream) {
        this.stream = stream;
        this.loop = stream.context.loop();
    }

    void add(int number) {
        if (loop.inLoop()) {
            unsent.add(number);
            sendClock();
        } else {
            loop.execute(() -> add(number));
        }
    }

    void sendClock() {
        due = true;
        stream.flowControlDue();
    }

    /** A path has died, and may have lost some. */
    void repeatRecent() {
        while (!recent.isEmpty()) {
            add(recent.removeFirst());
        }
    }

    /** Sends what is due, and returns false if the path had no room for it. */
    boolean send(Path path) {
        while (due) {
            int count = Math.min(unsent.size(), Frames.MAX_CANCELS);
            long[] words = new long[Frames.MAX_CANCELS / 2];
            Iterator<Integer> numbers = unsent.iterator();
            for (int i = 0; i < count; i++) {
                words[i / 2] |= (long) numbers.next() << (i % 2 * Integer.SIZE);
            }
            long lead = Frames.lead(Frames.CANCEL, count, Frames.log(stream.id, false), Frames.CANCEL_LENGTH);
            if (!path.sendWords(
                    lead, Integer.toUnsignedLong(Timing.clock(loop.nowNs())), words[0], words[1], words[2])) {
                return false;
            }
            for (int i = 0; i < count; i++) {
                remember(unsent.removeFirst());
            }
            due = !unsent.isEmpty();
        }
        return true;
    }

    void tick(long nowNs) {
        if (!due && !recent.isEmpty() && nowNs - lastSentNs > REMEMBER_NS) {
            recent = new ArrayDeque<>(0);
            unsent = new ArrayDeque<>(0);
        }
    }

    private void remember(Integer number) {
        lastSentNs = loop.nowNs();
        recent.add(number);
        if (recent.size() > REMEMBERED) {
            recent.removeFirst();
        }
    }
}
