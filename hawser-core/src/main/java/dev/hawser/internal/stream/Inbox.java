package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Timing;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives a stream's messages and requests to the application: in place to a handler that is ready for them, and
 * otherwise as copies in a queue, so that no receive buffer ever waits for the application. The log's grant
 * bounds that queue.
 */
final class Inbox implements MessageSink, Loop.PausableHandler {
    private static final int QUEUED_PER_TURN = 1024;

    private static final String HAS_HANDLER = "this stream's messages go to its onMessage handler";

    /** How long the handler rests after the loop was held up, so that cancellations can be read first. */
    private static final long CATCH_UP_NS = 100_000;

    private record End(@Nullable HawserException error) {}

    final ReceiveLog log;
    private final StreamState stream;
    private final StreamContext context;
    private final Loop loop;
    private final MemoryBudget budget;
    private final Counters counters;
    private final int maxMessage;
    private final MessageView view;
    private final UnreadMessages unread;
    private final WaitQueue waiters = new WaitQueue();
    private final BooleanSupplier worthWaking = this::worthWaking;
    private final Signal drain;
    private final Requests requests;
    private final MessageHandler server = this::serve;
    private final AtomicInteger holds = new AtomicInteger();
    private final CompletableFuture<Void> inputEnded = new CompletableFuture<>();
    private final CompletableFuture<Void> allArrived = new CompletableFuture<>();
    private volatile @Nullable MessageHandler handler;
    private volatile @Nullable End end;
    private volatile @Nullable HawserException shut;
    private volatile boolean readerWaits;
    private volatile @Nullable Runnable onShut;

    /** Whether the handler must pause at the node's memory limit, because it may make sends that cannot wait. */
    private volatile boolean pausable;

    // On the loop.
    /**
     * The handler, if the next message can go straight to it: nothing is queued, the handler is not paused, and the
     * checked mode is off. Otherwise null.
     */
    private @Nullable MessageHandler readyHandler;

    private @Nullable Destinations destinations;
    private long servedDeadlineNs;
    private boolean pausedByNode;
    private boolean overdrawn;
    private boolean queuedSome;

    Inbox(int id, StreamState stream, StreamContext context) {
        boolean service = id == Service.STREAM;
        this.stream = stream;
        this.context = context;
        this.loop = context.loop();
        this.budget = context.budget();
        this.counters = context.counters();
        this.view = new MessageView(stream, context.options().get(Option.CHECKED));
        this.maxMessage = context.options().get(Option.MAX_MESSAGE_SIZE);
        this.requests = stream.requests;
        this.unread = new UnreadMessages(stream);
        this.drain = context.signal(this::drain);
        this.pausable = !service;
        // Like replies, the service stream's messages never wait for an application.
        MemoryBudget.Purpose purpose =
                service ? MemoryBudget.Purpose.RECEIVING_REPLIES : MemoryBudget.Purpose.RECEIVING_MESSAGES;
        this.log = new ReceiveLog(Frames.log(id, false), stream, context, this, purpose);
    }

    // ---- For the application's threads

    @Nullable
    Message receive(long timeoutNs) throws HawserException, InterruptedException {
        for (long leftNs = timeoutNs; leftNs >= 0; leftNs = waiters.await("receive", leftNs, worthWaking)) {
            boolean ended = end != null && unread.isEmpty();
            Message message = poll();
            if (message != null || ended) {
                return message;
            }
        }
        String stall = log.stall();
        throw new HawserException.Timeout(
                "receive failed: no message came from " + context.peer() + " within " + Units.time(timeoutNs)
                        + (stall.isEmpty() ? "" : "; it has more to send, but " + stall),
                null);
    }

    @Nullable
    Message poll() throws HawserException {
        checkNoHandler();
        // Read first: every message was queued before the end was set.
        End ended = end;
        HawserException closed = shut;
        if (closed != null) {
            throw Failures.during("receive", closed);
        }
        if (log.isOverfull()) {
            return null;
        }
        OwnedMessage message;
        do {
            message = unread.poll();
        } while (message != null && !take(message));
        if (message != null) {
            log.opened();
        } else {
            noteWaiting();
        }
        settleIfDrained();
        if (message == null && ended != null && ended.error() != null) {
            throw Failures.during("receive", ended.error());
        }
        return message;
    }

    /** Returns whether the application may get a message from the queue. If not, the message is released. */
    private boolean take(OwnedMessage message) {
        if (Records.kind(message.tag) != Records.REQUEST) {
            return true;
        }
        message.request = requests.take(
                Records.call(message.tag), message.deadlineNs, loop.fabric().nanoTime());
        if (message.request == null) {
            log.release(message.held);
        }
        return message.request != null;
    }

    Destination receiveInto(Region region, long timeoutNs) throws HawserException {
        checkNoHandler();
        long deadlineNs = Timer.deadline(loop.fabric().nanoTime(), timeoutNs);
        Destination destination = Destination.in(region, stream);
        loop.execute(() -> {
            destinations = destinations != null ? destinations : new Destinations(context);
            destinations.add(destination, deadlineNs, timeoutNs);
            context.owner().guarded(this::serveDestinations);
            context.flush().raiseOnLoop();
        });
        return destination;
    }

    private void checkNoHandler() {
        if (handler != null) {
            throw new IllegalStateException(HAS_HANDLER);
        }
    }

    /** Sets the handler. {@code sends} says that it may make sends that cannot wait, and so must be pausable. */
    void onMessage(MessageHandler messageHandler, boolean sends) {
        synchronized (this) {
            if (handler != null) {
                throw new IllegalStateException("this stream already has an onMessage handler");
            }
            pausable = pausable && sends;
            handler = messageHandler;
        }
        waiters.signal();
        if (loop.inLoop() && unread.isEmpty()) {
            updateReadyHandler();
        }
        drain.raise();
    }

    CompletableFuture<Void> inputEnded() {
        return Failures.view(inputEnded);
    }

    /** Like {@link #inputEnded}, but completes without waiting for the application to read everything. */
    CompletableFuture<Void> allArrived() {
        return allArrived;
    }

    /** Stops reading: drops the queued messages, and all that arrive later. */
    void shut(HawserException reason) {
        if (shut == null) {
            shut = reason;
        }
        // The loop may overwrite this from its own thread, so beginFrame also checks shut before each frame.
        readyHandler = null;
        dropUnread();
        waiters.signal();
        drain.raise();
        log.onReaderWaits();
        Runnable action = onShut;
        if (action != null) {
            action.run();
        }
        inputEnded.completeExceptionally(reason);
    }

    void onShut(Runnable action) {
        onShut = action;
    }

    boolean isShut() {
        return shut != null;
    }

    @Override
    public void letGo() {
        if (holds.decrementAndGet() == 0) {
            drain.raise();
        }
    }

    private boolean worthWaking() {
        boolean worth = (!unread.isEmpty() && !log.isOverfull())
                || (end != null && unread.isEmpty())
                || shut != null
                || handler != null;
        if (!worth) {
            noteWaiting();
        }
        return worth;
    }

    private void noteWaiting() {
        readerWaits = true;
        log.onReaderWaits();
    }

    // ---- On the loop

    @Override
    public void hold() {
        holds.incrementAndGet();
        readyHandler = null;
    }

    @Override
    public void onOverdraft() {
        overdrawn = true;
        readyHandler = null;
    }

    @Override
    public boolean hasOverdrawn() {
        return overdrawn || !pausable;
    }

    private void updateReadyHandler() {
        readyHandler = unread.isEmpty() && !view.isChecked() ? runnableHandler() : null;
    }

    @Override
    public int deliverRun(MemorySegment frame, long base, int from, int end) {
        beginFrame(frame, base);
        int at = from;
        try {
            for (MessageHandler to; at <= end - Records.HEADER && (to = readyHandler) != null; ) {
                // As one number, the header of a plain and padded message is its size. All other headers are larger.
                long header = Unchecked.get(base + at);
                int next = at + Records.length((int) header);
                if (Long.compareUnsigned(header, maxMessage) > 0 || next > end) {
                    break;
                }
                counters.addReceived(1, header);
                view.moveTo(at + Records.HEADER, (int) header, Records.PLAIN);
                at = next;
                to.onMessage(view);
            }
        } catch (Throwable e) {
            shut(context.handlerFailed(e));
        } finally {
            view.finish();
            loop.endHandler();
        }
        return at;
    }

    @Override
    public void beginFrame(MemorySegment frame, long base) {
        loop.beginHandler(this);
        view.begin(frame, base);
        if (budget.pausesHandlers() || shut != null) {
            readyHandler = null;
        }
    }

    @Override
    public void deliver(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) throws Violation {
        if (Records.kind(tag) != Records.MESSAGE) {
            deliverRequest(memory, at, size - Timing.BYTES, tag, whole);
            return;
        }
        counters.addReceived(1, size);
        if (readyHandler != null && whole == null) {
            run(readyHandler, memory, at, size, tag, 0);
        } else {
            deliverOrQueue(memory, at, size, tag, 0, whole);
        }
    }

    private void deliverRequest(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole)
            throws Violation {
        if (Records.kind(tag) != Records.REQUEST) {
            throw new Violation("it sent a record of kind " + Records.kind(tag) + " among its messages");
        } else if (size < 0) {
            throw new Violation("it sent a request without its timing");
        }
        counters.addReceived(1, size);
        long nowNs = loop.tick();
        long deadlineNs = requests.deadlineNs(memory.get(Bytes.LONG, at + size), nowNs);
        if (!requests.admits(Records.call(tag), deadlineNs, nowNs)) {
            return;
        }
        catchUpIfHeldUp();
        if (readyHandler != null && whole == null) {
            run(server, memory, at, size, tag, deadlineNs);
        } else {
            deliverOrQueue(memory, at, size, tag, deadlineNs, whole);
        }
    }

    private void catchUpIfHeldUp() {
        if (loop.wasHeldUp() && handler != null && holds.get() == 0) {
            hold();
            new Timer(loop, this::letGo).after(CATCH_UP_NS);
        }
    }

    private void serve(Message message) {
        ReceivedMessage request = (ReceivedMessage) message;
        request.deadlineNs = servedDeadlineNs;
        try {
            request.serveWith(Objects.requireNonNull(handler));
        } finally {
            request.request = null;
        }
    }

    /** Returns whether messages wait here, or at the peer for want of room. */
    boolean hasBacklog() {
        return !unread.isEmpty() || log.isStarved();
    }

    @Override
    public void endFrame() {
        view.finish();
        loop.endHandler();
        if (queuedSome) {
            queuedSome = false;
            serveDestinations();
            waiters.signal();
        }
    }

    @Override
    public boolean isWaiting() {
        return shut != null
                || (unread.isEmpty() && !log.isOverfull() && (handler != null ? holds.get() == 0 : readerWaits));
    }

    @Override
    public boolean takesInPlace(int tag) {
        return unread.isEmpty() && runnableHandler() != null;
    }

    @Override
    public @Nullable MemorySegment bufferFor(int size, int tag) {
        MessageHandler to = runnableHandler();
        try {
            MemorySegment buffer = to == null || Records.kind(tag) != Records.MESSAGE ? null : to.bufferFor(size);
            if (buffer != null && (buffer.byteSize() < size || buffer.isReadOnly())) {
                throw new IllegalArgumentException("bufferFor must return " + size + " writable bytes, not " + buffer);
            }
            return buffer;
        } catch (Throwable e) {
            shut(context.handlerFailed(e));
            return null;
        }
    }

    @Override
    public @Nullable Destination destinationFor(int tag, boolean isNext) {
        // Once it is shut, messages are dropped, so a later one must not reach a region either.
        return destinations != null && isNext && unread.isEmpty() && shut == null ? destinations.first() : null;
    }

    @Override
    public boolean expectsDestination() {
        return destinations != null && destinations.areExpected() && handler == null && shut == null;
    }

    /** No more messages will arrive. {@code error} is null at a clean end. Only the first call counts. */
    void end(@Nullable HawserException error) {
        if (end == null) {
            end = new End(error);
            waiters.signal();
            serveDestinations();
            Failures.settle(allArrived, error);
            settleIfDrained();
        }
    }

    @Override
    public void onOverfullChanged() {
        readyHandler = null;
        waiters.signal();
        drain.raiseOnLoop();
    }

    /** The node has memory again. */
    void resumeHandler() {
        pausedByNode = false;
        context.owner().guarded(this::drain);
    }

    boolean needsTick() {
        return pausedByNode
                || log.needsTick()
                || (destinations != null && destinations.areExpected() && destinations.first() == null);
    }

    void tick(long nowNs) {
        log.tick(nowNs, pausedByNode);
        if (pausedByNode) {
            context.paused().tick(nowNs, context.peerTimeoutNs());
        }
        unread.trim();
        requests.tick(nowNs, hasBacklog());
        if (destinations != null) {
            destinations.tick();
        }
    }

    String stall() {
        return pausedByNode ? "its handler is paused, as this node has " + budget : log.stall();
    }

    private @Nullable MessageHandler runnableHandler() {
        boolean paused = pausedByNode || holds.get() > 0 || log.isOverfull() || (pausable && budget.pausesHandlers());
        overdrawn &= paused;
        return paused || shut != null ? null : handler;
    }

    private void deliverOrQueue(
            MemorySegment memory, long at, int size, int tag, long deadlineNs, byte @Nullable [] whole) {
        updateReadyHandler();
        MessageHandler to = unread.isEmpty() ? runnableHandler() : null;
        Destination destination = destinationFor(tag, true);
        if (destination != null && destination.fits(size)) {
            OwnedMessage message = destination.accept(memory, at, size, tag);
            if (Records.kind(tag) == Records.REQUEST) {
                message.deadlineNs = deadlineNs;
                var _ = message.heldRequest();
            }
        } else if (to != null) {
            run(to, memory, at, size, tag, deadlineNs);
            view.forget();
        } else if (shut == null) {
            unread.add(memory, at, size, tag, deadlineNs, whole);
            log.retain(OwnedMessage.held(size, tag));
            readerWaits = false;
            queuedSome = true;
            if (shut != null) {
                dropUnread();
            } else if (handler != null) {
                drain.raiseOnLoop();
            }
        }
    }

    private void run(MessageHandler to, MemorySegment memory, long at, int size, int tag, long deadlineNs) {
        try {
            servedDeadlineNs = deadlineNs;
            view.deliverTo(Records.kind(tag) == Records.REQUEST ? server : to, memory, at, size, tag);
        } catch (Throwable e) {
            shut(context.handlerFailed(e));
        }
    }

    /** Gives the waiting regions the messages that are queued, or the end of the stream. */
    private void serveDestinations() {
        Destinations waiting = destinations;
        if (waiting == null) {
            return;
        } else if (shut != null || handler != null) {
            waiting.endAll(shut != null ? shut : new IllegalStateException(HAS_HANDLER));
        }
        for (Destination first; (first = waiting.first()) != null && !unread.isEmpty(); ) {
            int size;
            OwnedMessage message;
            synchronized (unread) {
                size = unread.nextSize();
                message = first.fits(size) ? unread.poll() : null;
            }
            if (message == null && size >= 0) {
                first.end(first.tooSmall("receive", size));
            } else if (message != null && take(message)) {
                log.release(message.held);
                OwnedMessage inRegion = first.accept(message.memory, 0, size, message.tag);
                inRegion.deadlineNs = message.deadlineNs;
                inRegion.request = message.request;
            }
        }
        End ended = end;
        if (ended != null) {
            waiting.endAll(ended.error());
            settleIfDrained();
        } else if (waiting.first() != null) {
            noteWaiting();
        }
    }

    private void drain() {
        serveDestinations();
        loop.beginHandler(this);
        view.begin(MemorySegment.NULL, 0);
        try {
            int budgetLeft = QUEUED_PER_TURN;
            OwnedMessage message;
            for (MessageHandler to; (to = runnableHandler()) != null && (message = unread.poll()) != null; ) {
                if (Records.kind(message.tag) != Records.REQUEST) {
                    run(to, message.memory, 0, message.size, message.tag, 0);
                } else if (requests.admits(Records.call(message.tag), message.deadlineNs, loop.tick())) {
                    run(to, message.memory, 0, message.size, message.tag, message.deadlineNs);
                    var _ = loop.tick();
                    catchUpIfHeldUp();
                }
                log.release(message.held);
                if (--budgetLeft == 0) {
                    drain.raiseOnLoop();
                    break;
                }
            }
        } finally {
            view.finish();
            view.forget();
            loop.endHandler();
        }
        afterDraining();
    }

    private void afterDraining() {
        updateReadyHandler();
        if (unread.isEmpty()) {
            log.onReaderWaits();
            settleIfDrained();
        } else if (handler != null && !pausedByNode && holds.get() == 0 && !log.isOverfull() && shut == null) {
            // If the node has memory again by now, PausedHandlers resumes this handler at once.
            pausedByNode = true;
            context.paused().add(this);
            context.flush().raiseOnLoop();
        }
    }

    private void dropUnread() {
        for (OwnedMessage message; (message = unread.poll()) != null; ) {
            log.release(message.held);
        }
    }

    private void settleIfDrained() {
        End ended = end;
        if (ended != null && unread.isEmpty() && shut == null) {
            Failures.settle(inputEnded, ended.error());
        }
    }
}
