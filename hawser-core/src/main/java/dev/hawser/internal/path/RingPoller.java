package dev.hawser.internal.path;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Polls those of a loop's rings that have carried data lately. The others are armed, and cost nothing until their peer wakes the loop through their socket.
 */
public final class RingPoller implements Loop.Source {
    /** A loop that never sleeps goes on polling this many rings, however long they are idle. */
    private static final int KEPT = 4;

    private static final long SWEEP_NS = 20_000_000;

    private final Loop loop;
    private final Timer sweep;
    private @Nullable ShmPath[] polled = new ShmPath[KEPT];
    private int count;

    public RingPoller(Loop loop) {
        this.loop = loop;
        this.sweep = new Timer(loop, this::sweep);
    }

    /** A handler may add a path meanwhile. Paths are removed only between polls. */
    @Override
    public int poll() {
        int done = 0;
        for (int i = 0; i < count; i++) {
            done += path(i).poll();
        }
        return done;
    }

    /** Stops polling every ring that has nothing waiting, and returns whether any is left. */
    @Override
    public boolean arm() {
        for (int i = count - 1; i >= 0; i--) {
            if (path(i).arm()) {
                remove(path(i));
            }
        }
        return count > 0;
    }

    void add(ShmPath path) {
        if (count == polled.length) {
            polled = Arrays.copyOf(polled, 2 * count);
        }
        if (count >= KEPT && !sweep.isScheduled()) {
            sweep.after(SWEEP_NS);
        }
        path.pollIndex = count;
        polled[count++] = path;
        loop.setRings(this);
    }

    void remove(ShmPath path) {
        ShmPath last = path(--count);
        polled[path.pollIndex] = last;
        last.pollIndex = path.pollIndex;
        polled[count] = null;
        path.pollIndex = ShmPath.NOT_POLLED;
        if (count == 0) {
            loop.setRings(null);
            sweep.cancel();
        }
    }

    private void sweep() {
        for (int i = count - 1; i >= 0 && count > KEPT; i--) {
            if (!path(i).takeBusy() && path(i).arm()) {
                remove(path(i));
            }
        }
        if (count > KEPT) {
            sweep.after(SWEEP_NS);
        }
    }

    private ShmPath path(int index) {
        return Objects.requireNonNull(polled[index]);
    }
}
