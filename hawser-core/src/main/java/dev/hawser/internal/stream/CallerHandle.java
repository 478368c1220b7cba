package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.ReplyHandler;
import dev.hawser.Stream;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Timing;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** The half of a {@link StreamHandle} that makes calls. Thread-safe. */
public abstract class CallerHandle implements Stream {
    /** Writes a request, or throws. */
    private interface Write {
        void run(int tag, long timing) throws HawserException;
    }

    final StreamState stream;
    private final Calls calls;

    CallerHandle(StreamState stream) {
        this.stream = stream;
        this.calls = stream.calls;
    }

    @Override
    public final Message call(Duration timeout, MemorySegment... parts) throws HawserException, InterruptedException {
        return call(parts, WaitQueue.nanos(timeout), calls::explain);
    }

    /** Like {@code call}, but a request that was not sent because the connection has ended fails with {@code NotRun}. */
    public final Message attempt(MemorySegment[] parts, long timeoutNs) throws HawserException, InterruptedException {
        return call(parts, timeoutNs, CallerHandle::asNotRun);
    }

    @Override
    public final Message call(MemorySegment request, Region replyInto, Duration timeout)
            throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("call");
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        Destination reply = Destination.in(replyInto, stream);
        try {
            long startNs = nowNs();
            int number = calls.open(null, reply, startNs);
            abandonOnFailure(reply, number);
            writeWhenRoom(number, new MemorySegment[] {request}, size, startNs, timeoutNs);
            calls.sent(number, timeoutNs);
        } catch (Throwable e) {
            reply.completeExceptionally(e);
            throw e;
        }
        return Objects.requireNonNull(reply.await("call"));
    }

    @Override
    public final CompletableFuture<Message> callAsync(Duration timeout, MemorySegment... parts) {
        return callAsync(parts, WaitQueue.nanos(timeout), calls::explain);
    }

    /** Like {@link #attempt}, without waiting. */
    public final CompletableFuture<Message> attemptAsync(MemorySegment[] parts, long timeoutNs) {
        return callAsync(parts, timeoutNs, CallerHandle::asNotRun);
    }

    @Override
    public final CompletableFuture<Message> callAsync(MemorySegment request, Region replyInto, Duration timeout) {
        Write write = queued(new MemorySegment[] {request});
        long timeoutNs = WaitQueue.nanos(timeout);
        try {
            Destination reply = Destination.in(replyInto, stream);
            try {
                start(reply, timeoutNs, write);
                return reply;
            } catch (Throwable e) {
                reply.failUnused(e);
                throw e;
            }
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(calls.explain(e));
        }
    }

    @Override
    public final CompletableFuture<Message> callInPlace(Duration timeout, Region... parts) {
        List<RegionView> views = Parts.views(stream, parts);
        CompletableFuture<Message> reply = new CompletableFuture<>();
        CompletableFuture<Message> outcome = new CompletableFuture<>();
        try {
            start(reply, WaitQueue.nanos(timeout), (tag, timing) -> {
                CompletableFuture<Void> partsFree = Objects.requireNonNull(
                        Parts.inPlace(stream, stream.messages, views, tag, timing, SendAdmission.Mode.QUEUE));
                var _ = partsFree.whenComplete((_, _) -> Failures.forward(reply, outcome));
            });
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(calls.explain(e));
        }
        var _ = outcome.whenComplete((_, _) -> reply.cancel(false));
        return outcome;
    }

    @Override
    public final boolean tryCall(MemorySegment request, Duration timeout, ReplyHandler handler) throws HawserException {
        int size = stream.checkSize(request.byteSize());
        long timeoutNs = WaitQueue.nanos(timeout);
        long startNs = nowNs();
        int number = calls.open(Objects.requireNonNull(handler, "handler"), null, startNs);
        // If the stream ends meanwhile, the handler gets that failure although the request was never sent.
        try {
            if (!stream.messages.write(
                    request,
                    0,
                    size,
                    Records.tag(Records.REQUEST, number),
                    Timing.of(startNs, timeoutNs),
                    SendAdmission.Mode.TRY)) {
                return !calls.withdraw(number, null, false);
            }
        } catch (Throwable e) {
            if (calls.withdraw(number, e, false)) {
                throw e;
            }
        }
        calls.sent(number, timeoutNs);
        return true;
    }

    /** Returns how many calls await their replies. */
    public final int openCalls() {
        return calls.count();
    }

    /** Returns a future that completes, with the reason, once this stream takes no more calls. */
    public final CompletableFuture<HawserException> callsEnded() {
        return calls.whenShut();
    }

    private Message call(MemorySegment[] parts, long timeoutNs, UnaryOperator<HawserException> unsent)
            throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("call");
        int size = stream.checkSize(Parts.size(parts));
        long deadlineNs = WaitQueue.deadline(timeoutNs);
        long startNs = nowNs();
        CompletableFuture<Message> reply = new CompletableFuture<>();
        int number = -1;
        boolean sent = false;
        try {
            number = calls.open(null, reply, startNs);
            writeWhenRoom(number, parts, size, startNs, timeoutNs);
            sent = true;
            return Failures.await("call", reply, deadlineNs - System.nanoTime(), () -> calls.noReply(timeoutNs));
        } catch (Throwable e) {
            var _ = calls.withdraw(number, e, sent);
            if (!sent && e instanceof HawserException failure) {
                throw unsent.apply(failure);
            }
            throw e;
        }
    }

    private void writeWhenRoom(int number, MemorySegment[] parts, int size, long startNs, long timeoutNs)
            throws HawserException, InterruptedException {
        SendLog log = stream.messages;
        var _ = stream.whenRoom("call", log, timeoutNs, mode -> {
            long nowNs = mode == SendAdmission.Mode.IF_ROOM ? startNs : nowNs();
            long timing = Timing.of(nowNs, timeoutNs - (nowNs - startNs));
            return Parts.copy(log, parts, size, Records.tag(Records.REQUEST, number), timing, mode) ? log : null;
        });
    }

    private CompletableFuture<Message> callAsync(
            MemorySegment[] parts, long timeoutNs, UnaryOperator<HawserException> unsent) {
        CompletableFuture<Message> reply = new CompletableFuture<>();
        try {
            start(reply, timeoutNs, queued(parts));
            return reply;
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(unsent.apply(e));
        }
    }

    private Write queued(MemorySegment[] parts) {
        int size = stream.checkSize(Parts.size(parts));
        return (tag, timing) -> {
            var _ = Parts.copy(stream.messages, parts, size, tag, timing, SendAdmission.Mode.QUEUE);
        };
    }

    /** Begins a call that completes {@code reply}. Throws only if the request was not sent. */
    private void start(CompletableFuture<Message> reply, long timeoutNs, Write write) throws HawserException {
        long startNs = nowNs();
        int number = calls.open(null, reply, startNs);
        try {
            write.run(Records.tag(Records.REQUEST, number), Timing.of(startNs, timeoutNs));
        } catch (Throwable e) {
            var _ = calls.withdraw(number, e, false);
            throw e;
        }
        calls.sent(number, timeoutNs);
        abandonOnFailure(reply, number);
    }

    private void abandonOnFailure(CompletableFuture<Message> reply, int number) {
        var _ = reply.whenComplete((_, failure) -> {
            if (failure != null) {
                calls.abandon(number, failure);
            }
        });
    }

    private long nowNs() {
        return stream.context.loop().fabric().nanoTime();
    }

    private static HawserException asNotRun(HawserException failure) {
        return failure instanceof HawserException.Timeout || failure instanceof HawserException.Limit
                ? failure
                : new HawserException.NotRun(String.valueOf(failure.getMessage()), failure);
    }
}
