package dev.hawser.internal.report;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import org.jspecify.annotations.Nullable;

/** The counters of one stream's calls. Its writers must share a lock. Any thread reads it. */
public final class CallTally implements Tally {
    private long started;
    private long ended;
    private long nanos;
    private long timeouts;
    private long errors;

    public void addStart() {
        started++;
    }

    public void addEnd(long tookNs, @Nullable Throwable failure) {
        ended++;
        nanos += Math.max(0, tookNs);
        if (failure instanceof HawserException.Timeout) {
            timeouts++;
        } else if (failure != null) {
            errors++;
        }
    }

    @Override
    public long get(Counter counter) {
        return switch (counter) {
            case CALLS_STARTED -> started;
            case CALLS_ENDED -> ended;
            case CALL_NANOS -> nanos;
            case CALL_TIMEOUTS -> timeouts;
            case CALL_ERRORS -> errors;
            default -> 0;
        };
    }
}
