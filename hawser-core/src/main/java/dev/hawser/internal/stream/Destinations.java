package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.text.Units;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The regions that wait for a stream's next messages, in order. Runs on the loop. */
final class Destinations {
    /** A reader that used a region this many ticks ago is no longer expected back. */
    private static final int PATIENCE_TICKS = 2;

    private final StreamContext context;
    private final Queue<Destination> queue = new ArrayDeque<>(1);
    private int patience;

    Destinations(StreamContext context) {
        this.context = context;
    }

    void add(Destination destination, long deadlineNs, long timeoutNs) {
        Timer timer = new Timer(
                context.loop(),
                () -> destination.end(new HawserException.Timeout(
                        "receive failed: no message came from " + context.peer() + " within " + Units.time(timeoutNs),
                        null)));
        timer.at(deadlineNs);
        var _ = destination.whenComplete((_, _) -> context.loop().execute(timer::cancel));
        queue.add(destination);
        patience = PATIENCE_TICKS;
    }

    /** Returns the first that has no outcome yet. */
    @Nullable
    Destination first() {
        while (!queue.isEmpty() && queue.element().isDecided()) {
            queue.remove();
        }
        return queue.peek();
    }

    /** Returns whether a large message should wait for a region, because one is there or the reader had one just now. */
    boolean areExpected() {
        return patience > 0;
    }

    void tick() {
        patience = first() != null ? PATIENCE_TICKS : Math.max(0, patience - 1);
    }

    void endAll(@Nullable Throwable error) {
        for (Destination destination; (destination = first()) != null; ) {
            destination.end(error);
        }
    }
}
