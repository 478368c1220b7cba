package dev.hawser.internal.path;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import java.util.function.IntConsumer;

/**
 * Lets a fast one-way stream gather in its socket before it wakes the loop. A reader that keeps up would otherwise sleep
 * after each frame, and the kernel would spend a third of the sender's time on waking it.
 *
 * <p>The price is that the end of the stream waits for {@link #PATIENCE_NS}. So gathering begins only after a long run of
 * input to which this end has not answered, and needs a longer run each time that it did not pay.
 */
final class WakeModerator {
    private static final int OFF = 1;
    private static final int SMALLEST_READ = 16 * 1024;
    private static final int SMALLEST_MARK = 256 * 1024;
    private static final int LARGEST_MARK = 1024 * 1024;
    private static final long GATHER_NS = 600_000;
    private static final long PATIENCE_NS = 1_000_000;
    private static final long SHORTEST_RUN = 4L << 20;
    private static final long LONGEST_RUN = 1L << 30;
    private static final long PAYS_FROM = 32L << 20;

    private final Loop loop;
    private final Timer patience;
    private final IntConsumer setMark;

    private long neededRun = SHORTEST_RUN;
    private long run;
    private long runStartNs;
    private long lastReadNs;
    private int wakeUps;
    private boolean gathering;

    /** {@code setMark} sets how many bytes make the socket readable. */
    WakeModerator(Path path, IntConsumer setMark) {
        this.loop = path.loop();
        this.patience = path.timer(this::stop);
        this.setMark = setMark;
    }

    /** Returns whether the poller may keep quiet about waiting bytes, so that the caller must read until there are none. */
    boolean isGathering() {
        return gathering;
    }

    void onDataSent() {
        run = gathering ? run : 0;
    }

    void onRead(int bytes) {
        if (gathering) {
            run += bytes;
            patience.after(PATIENCE_NS);
        } else if (bytes >= SMALLEST_READ) {
            observe(bytes, loop.nowNs());
        }
    }

    private void observe(int bytes, long nowNs) {
        if (run == 0 || nowNs - lastReadNs > PATIENCE_NS) {
            run = 0;
            wakeUps = 0;
            runStartNs = nowNs;
        }
        lastReadNs = nowNs;
        run += bytes;
        wakeUps += loop.isWaking() ? 1 : 0;
        if (run >= neededRun) {
            long mark = Math.min(LARGEST_MARK, run * GATHER_NS / Math.max(1, nowNs - runStartNs));
            gathering = mark >= SMALLEST_MARK && wakeUps > 2 * run / mark;
            run = 0;
            if (gathering) {
                patience.after(PATIENCE_NS);
                setMark.accept((int) mark);
            }
        }
    }

    private void stop() {
        neededRun = run >= PAYS_FROM ? SHORTEST_RUN : Math.min(LONGEST_RUN, 4 * neededRun);
        run = 0;
        gathering = false;
        setMark.accept(OFF);
    }
}
