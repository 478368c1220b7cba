package dev.hawser.internal.path;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import java.util.function.IntConsumer;

/**
 * Lets a fast one-way stream gather in its socket before it wakes the loop. A reader that keeps up would otherwise sleep
 * after each frame, and the kernel would spend a third of the sender's time on waking it.
 *
 * <p>A span says how many bytes are on their way, so the mark can stay below that, and the last byte never waits. Other
 * streams must be guessed at, and their end waits for {@link #PATIENCE_NS}. So their gathering begins only after a long run of
 * input to which this end has not answered, and needs a longer run each time that it did not pay.
 */
final class WakeModerator {
    private static final int OFF = 1;
    private static final int SMALLEST_READ = 16 * 1024;
    private static final int SMALLEST_MARK = 256 * 1024;
    private static final int LARGEST_MARK = 1024 * 1024;
    private static final int SMALLEST_FORETOLD_MARK = 128 * 1024;
    private static final int LARGEST_FORETOLD_MARK = 2048 * 1024;
    private static final long GATHER_NS = 600_000;
    private static final long PATIENCE_NS = 1_000_000;
    private static final long SHORTEST_RUN = 4L << 20;
    private static final long LONGEST_RUN = 1L << 30;
    private static final long PAYS_FROM = 32L << 20;

    private final Loop loop;
    private final Timer patience;
    private final IntConsumer socketMark;
    private int mark = OFF;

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
        this.socketMark = setMark;
    }

    /** Returns whether the poller may keep quiet about waiting bytes, so that the caller must read until there are none. */
    boolean isGathering() {
        return gathering;
    }

    /** A sender of spans says what is coming, so there is no need to guess. */
    void onSpan() {
        gathering = false;
        run = 0;
    }

    void onDataSent() {
        run = gathering ? run : 0;
    }

    /** {@code coming} is how many bytes the sender has said are on their way. */
    void onRead(int bytes, long coming) {
        if (gathering) {
            run += bytes;
            patience.after(PATIENCE_NS);
        } else if (coming >= 2 * SMALLEST_FORETOLD_MARK) {
            patience.after(PATIENCE_NS);
            setMark(Math.min(LARGEST_FORETOLD_MARK, Long.highestOneBit(coming / 2)));
        } else {
            setMark(OFF);
            if (bytes >= SMALLEST_READ) {
                observe(bytes, loop.nowNs());
            }
        }
    }

    private void setMark(long bytes) {
        if (bytes != mark) {
            mark = (int) bytes;
            socketMark.accept(mark);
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
            long wanted = Math.min(LARGEST_MARK, run * GATHER_NS / Math.max(1, nowNs - runStartNs));
            gathering = wanted >= SMALLEST_MARK && wakeUps > 2 * run / wanted;
            run = 0;
            if (gathering) {
                patience.after(PATIENCE_NS);
                setMark(wanted);
            }
        }
    }

    private void stop() {
        if (gathering) {
            neededRun = run >= PAYS_FROM ? SHORTEST_RUN : Math.min(LONGEST_RUN, 4 * neededRun);
            run = 0;
            gathering = false;
        }
        setMark(OFF);
    }
}
