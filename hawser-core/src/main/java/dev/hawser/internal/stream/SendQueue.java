package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * How full a stream's send queue is, and who is waiting for room in it. Thread-safe.
 *
 * <p>One atomic word holds the bytes that other threads have handed over but the loop has not yet taken, and a bit
 * that shuts the queue. So a send either is counted before the end of the stream, or fails.
 */
final class SendQueue {
    private static final long SHUT = Long.MIN_VALUE;

    private final StreamContext context;
    private final Loop loop;
    private final SendLog log;
    private final long limit;
    private final long loopCeiling;
    private final long timeoutNs;
    private final AtomicLong handedOver = new AtomicLong();
    private final AtomicReference<@Nullable HawserException> refusal = new AtomicReference<>();
    private final Gate gate = new Gate(() -> isShut() || hasRoom());
    private final Queue<Loop.Throttle> throttled = new ConcurrentLinkedQueue<>();
    private final Signal writable;
    private volatile long logged;
    private volatile boolean refusedOne;

    SendQueue(StreamContext context, SendLog log, Signal writable) {
        this.context = context;
        this.loop = context.loop();
        this.log = log;
        this.writable = writable;
        this.limit = context.options().get(Option.SEND_QUEUE);
        this.loopCeiling = limit + Math.max(64 << 20, 2L * context.peerMaxMessage());
        long timeout = context.options().get(Option.SEND_TIMEOUT).toNanos();
        this.timeoutNs = timeout == 0 ? Gate.FOREVER : timeout;
    }

    /** Returns whether a message may be added now. */
    boolean tryAdmit() throws HawserException {
        if (checkedRoom()) {
            return true;
        }
        refusedOne = true;
        // The loop may have made room before it could see the flag.
        return checkedRoom();
    }

    void admit() throws HawserException, InterruptedException {
        if (!checkedRoom()) {
            awaitRoom(timeoutNs);
        }
    }

    /** Like {@link #admit()}, with the caller's deadline. Returns the time left. */
    long admit(long withinNs) throws HawserException, InterruptedException {
        return checkedRoom() ? withinNs : awaitRoom(withinNs);
    }

    /** Counts a buffer that the caller is about to hand to the loop. */
    void handOver(int bytes) throws HawserException {
        long seen;
        do {
            seen = handedOver.get();
            checkOpen(seen);
        } while (!handedOver.compareAndSet(seen, seen + bytes));
    }

    /** Returns whether buffers are on their way to the loop. Throws if the queue is shut. */
    boolean checkHandOvers() throws HawserException {
        long seen = handedOver.get();
        if (seen == 0) {
            return false;
        }
        checkOpen(seen);
        return true;
    }

    boolean hasHandOvers() {
        return (handedOver.get() & ~SHUT) != 0;
    }

    /** On the loop: handed-over buffers have moved into the log. */
    void takenOver(long bytes) {
        publish();
        handedOver.addAndGet(-bytes);
        wakeIfRoom();
    }

    /** On the loop: lets other threads see how full the log is. */
    void publish() {
        if (logged != log.charged()) {
            logged = log.charged();
        }
    }

    /** On the loop, after {@link #publish}. */
    void wakeIfRoom() {
        if (hasRoom()) {
            gate.signal();
            releaseHandlers();
            if (refusedOne) {
                refusedOne = false;
                writable.raise();
            }
        }
    }

    /** Refuses all further messages, with the first reason that was given. */
    void shut(HawserException reason) {
        refusal.compareAndSet(null, reason);
        handedOver.getAndUpdate(seen -> seen | SHUT);
        gate.signal();
        releaseHandlers();
    }

    boolean isShut() {
        return handedOver.get() < 0;
    }

    private boolean checkedRoom() throws HawserException {
        long seen = handedOver.get();
        checkOpen(seen);
        return seen + inLog() < limit;
    }

    private boolean hasRoom() {
        return queued() < limit;
    }

    private long queued() {
        return (handedOver.get() & ~SHUT) + inLog();
    }

    private long inLog() {
        return loop.inLoop() ? log.charged() : logged;
    }

    private void checkOpen(long seen) throws HawserException {
        if (seen < 0) {
            throw Failures.during("send", Objects.requireNonNull(refusal.get()));
        }
    }

    private long awaitRoom(long withinNs) throws HawserException, InterruptedException {
        Loop caller = Loop.current();
        if (caller != null) {
            overfill(caller.throttle());
            return withinNs;
        }
        long leftNs = gate.await("send", withinNs);
        checkOpen(handedOver.get());
        if (leftNs < 0) {
            throw new HawserException.Timeout(
                    "send failed: " + context.peer() + " made no room in the send queue within " + Units.time(withinNs)
                            + "; it is alive, but not reading",
                    null);
        }
        return leftNs;
    }

    /** A loop cannot wait, so its message goes in, and the handler that sent it is what waits. */
    private void overfill(Loop.@Nullable Throttle handler) throws HawserException {
        if (queued() >= loopCeiling) {
            throw new HawserException.Limit(
                    "send failed: " + Units.size(queued()) + " are queued for " + context.peer()
                            + " and a loop thread cannot wait; use trySend and onWritable",
                    null);
        }
        if (handler != null && !throttled.contains(handler)) {
            handler.hold();
            throttled.add(handler);
            if (isShut() || hasRoom()) {
                releaseHandlers();
            }
        }
    }

    private void releaseHandlers() {
        for (Loop.Throttle handler; (handler = throttled.poll()) != null; ) {
            handler.letGo();
        }
    }
}
