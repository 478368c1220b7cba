package dev.hawser.bench.agent;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.ReplyHandler;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Calls, one at a time or at a fixed rate, in each of the ways that the API has. */
final class HawserCalls implements ReplyHandler {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final Connection connection;
    private final MemorySegment request;
    private final long nanos;
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private long startNs;
    private long number;

    HawserCalls(Connection connection, int size, long nanos) {
        this.connection = connection;
        this.request = Arena.ofAuto().allocate(size, Long.BYTES);
        this.nanos = nanos;
    }

    Outcome onLoop() throws Exception {
        startNs = System.nanoTime();
        connection.onWritable(this::call);
        return Outcome.await(outcome, nanos);
    }

    Outcome blocking(Thread.Builder thread) throws Exception {
        FutureTask<Outcome> task = new FutureTask<>(() -> Outcome.repeating(nanos, this::callAndWait));
        thread.start(task);
        return Outcome.await(task, nanos);
    }

    void callAndWait() throws HawserException, InterruptedException {
        request.set(ValueLayout.JAVA_LONG, 0, ++number);
        try (Message reply = connection.call(request, TIMEOUT)) {
            check(reply, number);
        }
    }

    /**
     * Calls at half the rate that blocking calls reach, whether or not replies have come. Each time counts from when its
     * call was due, so a stall shows in every call that it held up.
     */
    Outcome underLoad() throws Exception {
        long gapNs =
                Math.round(2e9 / Outcome.repeating(nanos / 4, this::callAndWait).perSecond());
        long[] times = new long[(int) Math.max(1, 2 * nanos / gapNs)];
        CountDownLatch left = new CountDownLatch(times.length);
        startNs = System.nanoTime();
        for (int i = 0; i < times.length; i++) {
            int index = i;
            long dueNs = startNs + i * gapNs;
            while (dueNs - System.nanoTime() > 0) {
                LockSupport.parkNanos(dueNs - System.nanoTime());
            }
            request.set(ValueLayout.JAVA_LONG, 0, index);
            var _ = connection.callAsync(request, TIMEOUT).thenAccept(reply -> {
                times[index] = System.nanoTime() - dueNs;
                check(reply, index);
                reply.close();
                left.countDown();
            });
        }
        if (!left.await(TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
            throw new IllegalStateException(left.getCount() + " calls got no right reply");
        }
        Outcome all = new Outcome(times.length, System.nanoTime() - startNs);
        Arrays.sort(times);
        return all.with("p50_us", times[times.length / 2] / 1e3)
                .with("p99_us", times[(int) (times.length * 0.99)] / 1e3)
                .with("p99_9_us", times[(int) (times.length * 0.999)] / 1e3);
    }

    @Override
    public void onReply(Message reply) throws HawserException {
        check(reply, number);
        if (number % 16 != 0 || System.nanoTime() - startNs < nanos) {
            call();
        } else {
            outcome.complete(new Outcome(number, System.nanoTime() - startNs));
        }
    }

    @Override
    public void onFailure(HawserException failure) {
        outcome.completeExceptionally(failure);
    }

    private void call() throws HawserException {
        request.set(ValueLayout.JAVA_LONG, 0, ++number);
        if (!connection.tryCall(request, TIMEOUT, this)) {
            throw new IllegalStateException("one call at a time cannot fill the send queue");
        }
    }

    private void check(Message reply, long wanted) {
        if (reply.size() != request.byteSize() || reply.getLong(0) != wanted) {
            throw new IllegalStateException("call " + wanted + " got a wrong reply");
        }
    }
}
