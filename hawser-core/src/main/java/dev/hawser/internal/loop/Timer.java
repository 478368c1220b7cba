package dev.hawser.internal.loop;

/** A reusable deadline. Only its loop's thread may use it. */
public final class Timer extends DeadlineHeap.Entry {
    private final Loop loop;
    final Runnable action;

    public Timer(Loop loop, Runnable action) {
        this.loop = loop;
        this.action = action;
    }

    /** Returns {@code nowNs + timeoutNs}, capped so that a very long timeout does not overflow. */
    public static long deadline(long nowNs, long timeoutNs) {
        return nowNs + Math.min(timeoutNs, Long.MAX_VALUE - 1 - nowNs);
    }

    /** Fires once at the given time, in place of any earlier setting. */
    public void at(long deadlineNs) {
        loop.timers().schedule(this, deadlineNs);
    }

    public void after(long delayNs) {
        at(loop.nowNs() + delayNs);
    }

    /** Like {@link #at}, but keeps a setting that is earlier. */
    public void noLaterThan(long deadlineNs) {
        if (!isScheduled() || deadlineNs < deadlineNs()) {
            at(deadlineNs);
        }
    }

    public void cancel() {
        loop.timers().remove(this);
    }
}
