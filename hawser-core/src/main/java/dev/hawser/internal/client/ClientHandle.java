package dev.hawser.internal.client;

import dev.hawser.Client;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.CallerHandle;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A client as the application holds it: chooses a server for each attempt at a call. Thread-safe. */
final class ClientHandle implements Client, Owned {
    private static final long FIRST_PAUSE_NS = 1_000_000;
    private static final long LONGEST_PAUSE_NS = 100_000_000;

    private final ClientState client;
    private final String names;
    private final MemoryBudget budget;
    private final long closeTimeoutNs;
    private final WaitQueue waiters = new WaitQueue();
    private final AtomicInteger turn = new AtomicInteger();
    private volatile List<Connection> up = List.of();
    private volatile @Nullable HawserException lastFailure;
    private volatile boolean shut;

    /** The calls without a thread that wait for a server. On the client's loop. */
    private final Set<RepeatedCall> waiting = new LinkedHashSet<>();

    ClientHandle(ClientState client, String names, MemoryBudget budget, Options options) {
        this.client = client;
        this.names = names;
        this.budget = budget;
        this.closeTimeoutNs = options.get(Option.CLOSE_TIMEOUT).toNanos();
    }

    @Override
    public Owner owner() {
        return client;
    }

    @Override
    public Message call(Duration timeout, MemorySegment... parts) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("call");
        long timeoutNs = WaitQueue.nanos(timeout);
        long deadlineNs = WaitQueue.deadline(timeoutNs);
        int refusals = 0;
        for (long leftNs = timeoutNs; leftNs >= 0; leftNs = deadlineNs - System.nanoTime()) {
            checkOpen();
            CallerHandle server = choose();
            if (server == null) {
                var _ = waiters.await("call", leftNs, () -> shut || choose() != null);
                continue;
            }
            try {
                return server.attempt(parts, leftNs);
            } catch (HawserException.NotRun e) {
                noteFailure(e);
                TimeUnit.NANOSECONDS.sleep(Math.min(pauseNs(refusals++), deadlineNs - System.nanoTime()));
            }
        }
        throw notRunWithin(timeoutNs);
    }

    @Override
    public CompletableFuture<Message> callAsync(Duration timeout, MemorySegment... parts) {
        return RepeatedCall.start(this, budget, parts, WaitQueue.nanos(timeout));
    }

    @Override
    public List<Connection> connections() {
        return shut ? List.of() : up;
    }

    @Override
    public void close() {
        Failures.awaitClose("the client of " + names, closeAsync(), closeTimeoutNs);
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        shut = true;
        waiters.signal();
        return Closing.start(client);
    }

    @Override
    public String toString() {
        return "Client[" + names + "]";
    }

    /** Returns the connection with the fewest open calls, taking turns among equals, or null if none takes calls. */
    @Nullable
    CallerHandle choose() {
        List<Connection> all = up;
        int first = all.size() > 1 ? Math.floorMod(turn.getAndIncrement(), all.size()) : 0;
        CallerHandle best = null;
        int fewest = Integer.MAX_VALUE;
        for (int i = 0; i < all.size() && fewest > 0; i++) {
            CallerHandle server = (CallerHandle) all.get((first + i) % all.size());
            int open = server.openCalls();
            if (open < fewest && !server.callsEnded().isDone()) {
                best = server;
                fewest = open;
            }
        }
        return best;
    }

    /** Returns how long to wait before a call is repeated. Servers that stay up and refuse everything must not be flooded. */
    static long pauseNs(int earlierRefusals) {
        return earlierRefusals == 0
                ? 0
                : Math.min(FIRST_PAUSE_NS << Math.min(earlierRefusals - 1, 16), LONGEST_PAUSE_NS);
    }

    void checkOpen() throws HawserException {
        if (shut) {
            throw new HawserException.NotRun("call failed: the client of " + names + " is closed", null);
        }
    }

    HawserException notRunWithin(long timeoutNs) {
        HawserException last = lastFailure;
        return new HawserException.Timeout(
                "call failed, and did not run: none of " + names + " took it within " + Units.time(timeoutNs)
                        + (last == null ? "" : "; the last failure was: " + last.getMessage()),
                last);
    }

    void noteFailure(HawserException failure) {
        lastFailure = failure;
    }

    // ---- On the client's loop

    void setUp(List<Connection> connections) {
        up = connections;
        if (!connections.isEmpty()) {
            wakeAll();
        }
    }

    void shut() {
        shut = true;
        wakeAll();
    }

    void addWaiting(RepeatedCall call) {
        waiting.add(call);
    }

    void removeWaiting(RepeatedCall call) {
        waiting.remove(call);
    }

    private void wakeAll() {
        waiters.signal();
        List.copyOf(waiting).forEach(RepeatedCall::resume);
    }
}
