package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Timing;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The serving end of a stream's calls. It decides which requests the application gets, and knows which of them still owe an answer. A request that a handler answers before it returns is never recorded. Thread-safe, unless a method says that it runs on the loop.
 *
 * <p>The peer takes a call to be <em>not run</em> if it is neither answered nor listed in DRAIN. So a request leaves {@link #open} only after its answer is in the log, or after its caller has given up.
 */
final class Requests {
    private static final int REMEMBERED_CANCELS = 1024;
    private static final int NUMBERS_PER_RECORD = 256;
    private static final int NONE = -1;

    /** The peer's clock wraps, so an older reading could seem to lie ahead. */
    private static final long READING_LASTS_NS = 3_600_000_000_000L;

    /** A request that the application holds. */
    static final class Request {
        final int number;
        final CompletableFuture<Void> abandoned = new CompletableFuture<>();

        /** Set once it has been answered or cancelled. */
        volatile boolean over;

        private Request(int number) {
            this.number = number;
        }
    }

    private final StreamState stream;
    private volatile boolean refusing;

    // Guarded by this.
    private Map<Integer, Request> open = Map.of();

    /** Cancelled calls whose requests may yet come, indexed by the low bits of their numbers. Only the loop sets this field. */
    private int @Nullable [] cancelled;

    private boolean ended;

    /** Whether a request that ran has an answer which could not be written. */
    private boolean answerLost;

    // On the loop.
    private boolean used;
    private boolean announced;
    private boolean hasReading;
    private int peerClock;
    private long readAtNs;

    Requests(StreamState stream) {
        this.stream = stream;
    }

    /** Records a request from the queue. Returns null if the application must not get it. */
    synchronized @Nullable Request take(int number, long deadlineNs, long nowNs) {
        return refusing || deadlineNs <= nowNs || wasCancelled(number) ? null : hold(number);
    }

    /** Records a request that the application has already. */
    synchronized Request hold(int number) {
        Request request = new Request(number);
        if (ended) {
            Failures.settle(request.abandoned, null);
        } else {
            open = open instanceof HashMap ? open : new HashMap<>();
            open.put(number, request);
        }
        return request;
    }

    /** The request's answer is in the log. */
    void onAnswered(Request request) {
        boolean last;
        synchronized (this) {
            request.over = true;
            last = !open.isEmpty() && open.remove(request.number, request) && open.isEmpty() && refusing;
        }
        if (last) {
            stream.streams.onRequestsAnswered();
        }
    }

    /** Answers with an error. It neither waits nor throws. */
    void fail(int number, int code, String text) {
        if (!write(CallErrors.encode(code, text), Records.tag(Records.ERROR, number))) {
            synchronized (this) {
                answerLost = true;
            }
        }
    }

    synchronized boolean isIdle() {
        return open.isEmpty();
    }

    synchronized boolean answeredAll() {
        return open.isEmpty() && !answerLost;
    }

    // ---- On the loop

    /** Returns when the caller of a request that has just arrived will give up. */
    long deadlineNs(long timing, long nowNs) {
        used = true;
        long ageNs = hasReading ? Timing.ageNs(timing, peerClock) : -1;
        return Timer.deadline(ageNs < 0 ? nowNs : readAtNs, Timing.timeoutNs(timing) - Math.max(0, ageNs));
    }

    /** Returns whether the application may get a request that has just arrived, or that has waited. */
    boolean admits(int number, long deadlineNs, long nowNs) {
        if (refusing) {
            announce();
            return false;
        }
        return deadlineNs > nowNs && (cancelled == null || !wasCancelled(number));
    }

    /** Takes a reading of the peer's clock. */
    void onClock(int clock, long nowNs) {
        hasReading = true;
        peerClock = clock;
        readAtNs = nowNs;
    }

    void onCancel(int number) {
        Request request;
        synchronized (this) {
            request = open.get(number);
            if (request == null) {
                if (cancelled == null) {
                    cancelled = new int[REMEMBERED_CANCELS];
                    Arrays.fill(cancelled, NONE);
                }
                cancelled[number % REMEMBERED_CANCELS] = number;
                return;
            }
        }
        onAnswered(request);
        Failures.settle(request.abandoned, null);
    }

    /** Hands over no more requests. {@code someWait} says that some may have arrived, or be waiting at the peer. */
    void refuse(boolean someWait) {
        synchronized (this) {
            refusing = true;
        }
        if (used && (someWait || !isIdle())) {
            announce();
        }
    }

    synchronized void tick(long nowNs, boolean someWait) {
        if (nowNs - readAtNs > READING_LASTS_NS) {
            hasReading = false;
            cancelled = someWait ? cancelled : null;
        }
        if (open.isEmpty()) {
            open = Map.of();
        }
    }

    /** The connection is over, so every caller has gone. */
    void end() {
        List<Request> gone;
        synchronized (this) {
            ended = true;
            gone = new ArrayList<>(open.values());
            answerLost |= !gone.isEmpty();
            open = Map.of();
        }
        gone.forEach(request -> Failures.settle(request.abandoned, null));
    }

    /** Call numbers count up and wrap, so a later number clears its place of an earlier one. */
    private synchronized boolean wasCancelled(int number) {
        int[] numbers = cancelled;
        int found = numbers == null ? NONE : numbers[number % REMEMBERED_CANCELS];
        if (numbers != null && ((number - found) & Records.MAX_CALL) < Records.MAX_CALL / 2) {
            numbers[number % REMEMBERED_CANCELS] = NONE;
        }
        return found == number;
    }

    /** Tells the peer, once, which of its calls will still be answered. */
    private void announce() {
        if (announced) {
            return;
        }
        announced = true;
        int[] numbers;
        synchronized (this) {
            if (answerLost) {
                return;
            }
            numbers = open.keySet().stream().mapToInt(Integer::intValue).toArray();
        }
        for (int from = 0; from <= numbers.length; from += NUMBERS_PER_RECORD) {
            int count = Math.min(NUMBERS_PER_RECORD, numbers.length - from);
            MemorySegment record = MemorySegment.ofArray(new byte[count * Integer.BYTES]);
            MemorySegment.copy(numbers, from, record, Bytes.INT, 0, count);
            if (!write(record, Records.tag(Records.DRAIN, count < NUMBERS_PER_RECORD ? 1 : 0))) {
                return;
            }
        }
    }

    /** Writes a short record among the replies. It exceeds the send queue or the node's limit if it must, but never both. */
    private boolean write(MemorySegment payload, int tag) {
        SendLog log = stream.replies;
        int size = (int) payload.byteSize();
        try {
            log.admission.pauseHandlerIfFull();
            return log.write(payload, 0, size, tag, SendAdmission.Mode.PAST_QUEUE)
                    || (log.admission.hasRoom() && log.write(payload, 0, size, tag, SendAdmission.Mode.PROMISED));
        } catch (HawserException _) {
            return false;
        }
    }
}
