package dev.hawser.spark;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Lends a thread's sending to its connection's loop, which then refills the send queue without waking anyone. Thread-safe. */
final class LoopShift {
    interface Work {
        /** Sends what needs no waiting, and returns whether it stopped only because the queue is full. */
        boolean sendSome() throws HawserException;
    }

    /** The loop hears nothing of a connection's end or of a timeout, so the thread takes over to find those. */
    private static final long LONGEST_MS = 250;

    private final CountDownLatch ended = new CountDownLatch(1);
    private @Nullable Work work;

    private LoopShift(Work work) {
        this.work = work;
    }

    /** Returns when the loop can do no more of the work, or has had it for long. The loop does not touch it after that. */
    static void run(Connection connection, Work work) throws InterruptedException {
        LoopShift shift = new LoopShift(work);
        try {
            connection.onWritable(shift::onWritable);
            var _ = shift.ended.await(LONGEST_MS, TimeUnit.MILLISECONDS);
        } finally {
            shift.end();
        }
    }

    private synchronized void onWritable() throws HawserException {
        if (work != null && !work.sendSome()) {
            end();
        }
    }

    private synchronized void end() {
        work = null;
        ended.countDown();
    }
}
