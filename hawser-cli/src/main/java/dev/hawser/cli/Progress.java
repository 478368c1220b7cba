package dev.hawser.cli;

import dev.hawser.Counter;
import dev.hawser.internal.text.Units;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** A line that is redrawn twice a second, once a job has taken a second, and only on a terminal. */
final class Progress implements AutoCloseable {
    private final CountDownLatch ended = new CountDownLatch(1);

    private Progress() {}

    static Progress of(Supplier<String> line) {
        return of(true, line);
    }

    /** Shows a connection's traffic so far. */
    static Progress ofTraffic(boolean wanted, ToLongFunction<Counter> counters) {
        long startNs = System.nanoTime();
        return of(wanted, () -> {
            long sent = counters.applyAsLong(Counter.BYTES_SENT);
            long received = counters.applyAsLong(Counter.BYTES_RECEIVED);
            long perSecond = Math.round(Math.max(sent, received) * 1e9 / (System.nanoTime() - startNs));
            return "sent " + Units.size(sent) + ", received " + Units.size(received) + ", " + Units.size(perSecond)
                    + "/s";
        });
    }

    private static Progress of(boolean wanted, Supplier<String> line) {
        Progress progress = new Progress();
        if (wanted && Terminal.ON_ERROR) {
            Thread.ofPlatform().name("progress").daemon().start(() -> progress.draw(line));
        }
        return progress;
    }

    private void draw(Supplier<String> line) {
        try {
            for (long waitMs = 1000; !ended.await(waitMs, TimeUnit.MILLISECONDS); waitMs = 500) {
                synchronized (this) {
                    if (ended.getCount() > 0) {
                        Terminal.showProgress(line.get());
                    }
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public synchronized void close() {
        ended.countDown();
        Terminal.eraseProgress();
    }
}
