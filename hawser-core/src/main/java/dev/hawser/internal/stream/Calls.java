package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.ReplyHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.report.CallTally;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A stream's calls that await their replies, and the sink of the log of replies. A reply belongs to its caller as soon
 * as it has arrived, and no longer counts in the window, so the application cannot stall this log. Thread-safe.
 *
 * <p>Entries are reused, so a call with a handler allocates nothing on the loop.
 */
final class Calls implements MessageSink {

    private static final int KEPT_WHEN_IDLE = 64;

    final ReceiveLog log;
    private final StreamState stream;
    private final StreamContext context;
    private final Loop loop;
    private final MessageView view;
    private final Cancellations cancellations;
    private final CallTally tally = new CallTally();

    // Guarded by this.
    private Deque<Call> spare = new ArrayDeque<>(0);

    /**
     * The open calls, indexed by the low bits of their numbers. At most half full. Numbers count up, so a late reply is
     * not mistaken for the reply to a later call.
     */
    private @Nullable Call[] table = new Call[2];

    private int count;
    private int lastNumber;
    private @Nullable HawserException ended;

    /** Set once the peer takes no more calls. */
    private @Nullable HawserException refusal;

    private @Nullable CompletableFuture<HawserException> whenShut;

    /** One open call, with either a handler or a future. Only the loop touches its timer. */
    private final class Call implements MessageHandler {
        final Timer deadline = new Timer(loop, () -> expire(this));

        @Nullable
        ReplyHandler handler;

        @Nullable
        CompletableFuture<Message> future;

        /** The same object as the future, if the reply goes into a region. */
        @Nullable
        Destination destination;

        long startNs;
        long timeoutNs;
        int number;

        /** Whether the tally has its start, and its end. */
        boolean started;

        boolean tallied;

        /** Whether a draining peer has said that it took the request. */
        boolean taken;

        @Override
        public void onMessage(Message reply) throws Exception {
            Objects.requireNonNull(handler).onReply(reply);
        }
    }

    Calls(int id, StreamState stream, StreamContext context) {
        this.stream = stream;
        this.context = context;
        this.loop = context.loop();
        this.view = new MessageView(stream, context.options().get(Option.CHECKED));
        this.cancellations = new Cancellations(stream);
        context.counters().include(tally);
        this.log = new ReceiveLog(Frames.log(id, true), stream, context, this, MemoryBudget.Purpose.RECEIVING_REPLIES);
    }

    /** Registers a call, and returns its number. {@link #sent} or {@link #withdraw} must follow. */
    synchronized int open(@Nullable ReplyHandler handler, @Nullable CompletableFuture<Message> future, long startNs)
            throws HawserException {
        HawserException reason = refusal != null ? refusal : ended;
        if (reason != null) {
            throw Failures.during("call", reason);
        }
        if (2 * count == table.length) {
            grow();
        }
        Call call = spare.isEmpty() ? new Call() : spare.removeLast();
        do {
            lastNumber = (lastNumber + 1) & Records.MAX_CALL;
        } while (table[place(lastNumber)] != null);
        call.number = lastNumber;
        call.handler = handler;
        call.future = future;
        call.destination = future instanceof Destination region ? region : null;
        call.startNs = startNs;
        call.started = false;
        call.tallied = false;
        call.taken = false;
        if (future != null) {
            countStart(call);
        }
        table[place(lastNumber)] = call;
        count++;
        return lastNumber;
    }

    /** Starts the call's timeout, which counts from its opening. */
    void sent(int number, long timeoutNs) {
        if (loop.inLoop()) {
            startTimer(number, timeoutNs);
        } else {
            loop.execute(() -> startTimer(number, timeoutNs));
        }
    }

    /**
     * Forgets a call whose timeout has not been started. Returns false if the call already has its outcome.
     *
     * @param failure null for a try that found no room, which is not counted
     */
    boolean withdraw(int number, @Nullable Throwable failure, boolean sent) {
        Call call = take(number);
        if (call != null) {
            call.tallied |= failure == null;
            recycle(call, failure);
            if (sent) {
                cancellations.add(number);
            }
        }
        return call != null;
    }

    /** Forgets a call whose future has failed or been cancelled, and stops its timer. */
    void abandon(int number, Throwable failure) {
        loop.execute(() -> {
            Call call = take(number);
            if (call != null) {
                call.deadline.cancel();
                recycle(call, failure);
                cancellations.add(number);
            }
        });
    }

    synchronized int count() {
        return count;
    }

    synchronized CompletableFuture<HawserException> whenShut() {
        HawserException reason = refusal != null ? refusal : ended;
        if (whenShut == null) {
            whenShut = reason == null ? new CompletableFuture<>() : CompletableFuture.completedFuture(reason);
        }
        return whenShut;
    }

    /** Returns what to throw for a request that could not be written. */
    synchronized HawserException explain(HawserException failure) {
        return refusal != null && failure instanceof HawserException.Closed
                ? Failures.during("call", refusal)
                : failure;
    }

    String noReply(long timeoutNs) {
        String stall = stream.messages.admission.stall();
        stall = stall.isEmpty() ? log.stall() : stall;
        return "no reply came from " + context.peer() + " within " + Units.time(timeoutNs)
                + (stall.isEmpty() ? "" : "; " + stall);
    }

    /** From any thread: fails every call, now and from now on. Handlers are told on the loop. */
    void shut(HawserException reason) {
        List<CompletableFuture<Message>> futures = new ArrayList<>();
        CompletableFuture<HawserException> watcher;
        boolean any;
        synchronized (this) {
            ended = ended == null ? reason : ended;
            watcher = whenShut;
            any = count > 0;
            for (Call call : table) {
                if (call != null) {
                    // Count now, since the node's totals take over the connection's as soon as it has ended.
                    countEnd(call, reason);
                }
                if (call != null && call.future != null) {
                    futures.add(call.future);
                }
            }
        }
        if (watcher != null) {
            watcher.complete(reason);
        }
        futures.forEach(future -> future.completeExceptionally(reason));
        if (any) {
            loop.execute(() -> failAll(reason, _ -> true));
        }
    }

    // ---- On the loop

    @Override
    public void beginFrame(MemorySegment frame, long base) {
        view.begin(frame, base);
    }

    @Override
    public void deliver(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) throws Violation {
        context.counters().addReceived(1, size);
        if (Records.kind(tag) != Records.REPLY) {
            // Callbacks run from here too. See below.
            view.forget();
            deliverOther(memory.asSlice(at, size), tag);
            return;
        }
        Call call = take(Records.call(tag));
        if (call == null) {
            return;
        }
        call.deadline.cancel();
        CompletableFuture<Message> future = call.future;
        try {
            if (call.destination != null) {
                deliverInto(call.destination, memory, at, size, tag);
            } else if (future != null) {
                // The future's callbacks could use a view that the application kept from an earlier reply. Its offset
                // and size do not belong to this frame, so detach it from the frame's memory.
                view.forget();
                future.complete(
                        new OwnedMessage(stream, whole != null ? whole : OwnedMessage.copyOf(memory, at, size), tag));
            } else {
                view.deliverTo(call, memory, at, size, tag);
            }
        } catch (Throwable e) {
            if (future != null) {
                future.completeExceptionally(Failures.internal("the call to " + context.peer(), e));
            } else {
                var _ = context.handlerFailed(e);
            }
        } finally {
            recycle(call, null);
        }
    }

    private void deliverOther(MemorySegment record, int tag) throws Violation {
        int kind = Records.kind(tag);
        if (kind == Records.ERROR) {
            fail(Records.call(tag), CallErrors.decode(record, context.peer()));
        } else if (kind != Records.DRAIN) {
            throw new Violation("it sent a record of kind " + kind + " among its replies");
        } else {
            for (long at = 0; at + Integer.BYTES <= record.byteSize(); at += Integer.BYTES) {
                markTaken(record.get(Bytes.INT, at));
            }
            if (Records.call(tag) != 0) {
                refuse("is draining", call -> !call.taken);
            }
        }
    }

    /** The peer has closed, having answered every request that it took. */
    void onPeerAnsweredAll() {
        refuse("has closed the connection", _ -> true);
    }

    /** Requests may wait in this end's log, so the peer needs this end's clock to tell how old they are. */
    void onRequestsDelayed() {
        if (count() > 0) {
            cancellations.sendClock();
        }
    }

    /** Sends the cancellations that are due, and returns false if the path had no room for them. */
    boolean sendCancellations(Path path) {
        return cancellations.send(path);
    }

    void onPathDied() {
        cancellations.repeatRecent();
    }

    @Override
    public void endFrame() {
        view.finish();
    }

    @Override
    public boolean isWaiting() {
        return true;
    }

    @Override
    public synchronized boolean takesInPlace(int tag) {
        Call call = find(Records.call(tag));
        return call == null || call.future == null || Records.kind(tag) != Records.REPLY;
    }

    @Override
    public synchronized @Nullable Destination destinationFor(int tag, boolean isNext) {
        Call call = find(Records.call(tag));
        return call == null || Records.kind(tag) != Records.REPLY ? null : call.destination;
    }

    private static void deliverInto(Destination destination, MemorySegment memory, long at, int size, int tag) {
        if (!destination.fits(size)) {
            destination.end(destination.tooSmall("call", size));
        } else if (!destination.isDecided()) {
            var _ = destination.accept(memory, at, size, tag);
        }
    }

    /** No more replies will come. {@code error} is null at a clean end. */
    void end(@Nullable HawserException error) {
        shut(
                error != null
                        ? error
                        : new HawserException.Closed(
                                context.peer() + " has ended its side of the stream, and cannot reply", null));
    }

    void tick(long nowNs) {
        log.tick(nowNs, false);
        cancellations.tick(nowNs);
        if (stream.messages.hasUnsent()) {
            onRequestsDelayed();
        }
        view.forget();
        synchronized (this) {
            if (count == 0 && table.length > 2 * KEPT_WHEN_IDLE && !log.needsTick()) {
                table = new Call[2];
                spare = new ArrayDeque<>(0);
            }
        }
    }

    private synchronized void startTimer(int number, long timeoutNs) {
        Call call = find(number);
        if (call != null) {
            countStart(call);
            call.timeoutNs = timeoutNs;
            call.deadline.at(Timer.deadline(call.startNs, timeoutNs));
        }
    }

    private void expire(Call call) {
        int number = call.number;
        fail(number, new HawserException.Timeout("call failed: " + noReply(call.timeoutNs), null));
        cancellations.add(number);
    }

    private synchronized void markTaken(int number) {
        Call call = find(number);
        if (call != null) {
            call.taken = true;
        }
    }

    private void refuse(String why, Predicate<Call> notRun) {
        HawserException reason =
                new HawserException.NotRun(context.peer() + " " + why + ", and did not run the call", null);
        CompletableFuture<HawserException> watcher;
        synchronized (this) {
            if (ended != null) {
                return;
            }
            refusal = reason;
            watcher = whenShut;
        }
        if (watcher != null) {
            watcher.complete(reason);
        }
        failAll(reason, notRun);
    }

    private void failAll(HawserException reason, Predicate<Call> which) {
        int[] numbers;
        synchronized (this) {
            numbers = Arrays.stream(table)
                    .filter(Objects::nonNull)
                    .filter(which)
                    .mapToInt(call -> call.number)
                    .toArray();
        }
        for (int number : numbers) {
            fail(number, reason);
        }
    }

    private void fail(int number, HawserException reason) {
        Call call = take(number);
        if (call == null) {
            return;
        }
        call.deadline.cancel();
        try {
            if (call.future != null) {
                call.future.completeExceptionally(reason);
            } else {
                Objects.requireNonNull(call.handler).onFailure(reason);
            }
        } catch (Throwable e) {
            var _ = context.handlerFailed(e);
        } finally {
            recycle(call, reason);
        }
    }

    private synchronized @Nullable Call take(int number) {
        Call call = find(number);
        if (call != null) {
            table[place(number)] = null;
            count--;
        }
        return call;
    }

    private void countStart(Call call) {
        if (!call.started) {
            call.started = true;
            tally.addStart();
        }
    }

    private void countEnd(Call call, @Nullable Throwable failure) {
        if (!call.tallied) {
            call.tallied = true;
            countStart(call);
            tally.addEnd(loop.fabric().nanoTime() - call.startNs, failure);
        }
    }

    private synchronized void recycle(Call call, @Nullable Throwable failure) {
        countEnd(call, failure);
        call.handler = null;
        call.future = null;
        call.destination = null;
        spare.add(call);
    }

    private @Nullable Call find(int number) {
        Call call = table[place(number)];
        return call != null && call.number == number ? call : null;
    }

    private int place(int number) {
        return number & (table.length - 1);
    }

    private void grow() {
        @Nullable Call[] old = table;
        table = new Call[2 * old.length];
        for (Call call : old) {
            if (call != null) {
                table[place(call.number)] = call;
            }
        }
    }
}
