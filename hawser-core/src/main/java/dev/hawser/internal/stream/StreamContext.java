package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.ServiceRequests;
import java.util.function.Consumer;

/**
 * What the streams of one connection share.
 *
 * @param flush raised when there is something to send
 * @param abort ends the connection with an error, on the loop
 * @param peer the peer's address, for error messages
 */
public record StreamContext(
        Owner owner,
        Pool pool,
        PausedHandlers paused,
        Signal flush,
        Consumer<HawserException> abort,
        Counters counters,
        String peer,
        Options options,
        int peerMaxMessage,
        int peerWindow) {

    private static final int SERVICE_WINDOW = 2 << 20;
    private static final int SERVICE_MAX_MESSAGE = ServiceRequests.MAX_DATA + 32;

    /**
     * Larger than all that two correct ends can have unanswered in both directions, so they never block each other. A
     * peer that sends requests without reading the replies fills the queue, and its requests are then no longer read.
     */
    private static final int SERVICE_SEND_QUEUE = 8 << 20;

    /**
     * Returns the context of the service stream, which has the same limits at both ends whatever the options. Its
     * messages do not show in the connection's counters.
     */
    StreamContext forServiceStream() {
        Options fixed = Options.builder()
                .set(Option.WINDOW, SERVICE_WINDOW)
                .set(Option.MAX_MESSAGE_SIZE, SERVICE_MAX_MESSAGE)
                .set(Option.SEND_QUEUE, SERVICE_SEND_QUEUE)
                .build();
        return new StreamContext(
                owner, pool, paused, flush, abort, new Counters(), peer, fixed, SERVICE_MAX_MESSAGE, SERVICE_WINDOW);
    }

    Loop loop() {
        return owner.loop();
    }

    MemoryBudget budget() {
        return paused.budget();
    }

    long peerTimeoutNs() {
        return options.get(Option.PEER_TIMEOUT).toNanos();
    }

    /** Returns a signal that outlives the connection, because unread messages and acquired buffers do. */
    Signal signal(Runnable action) {
        return new Signal(loop(), () -> owner.guarded(action));
    }

    HawserException outOfMemory(FabricException error) {
        return new HawserException.Limit("no buffer for the connection to " + peer + ": " + error.getMessage(), null);
    }

    /** Aborts this connection for holding a reserve that others are waiting for. Any thread may call it. */
    void abortStalled(String why, Consumer<HawserException> dropHeld) {
        loop().execute(() -> {
            String message = "the connection to " + peer + " was aborted, because " + why + " for "
                    + Units.time(peerTimeoutNs()) + " while other connections waited at the node's memory-limit";
            loop().errors().warn("stalled reserve", message);
            HawserException failure = new HawserException.Limit(message, null);
            abort.accept(failure);
            dropHeld.accept(failure);
        });
    }

    /** Aborts the connection for a handler's exception, and returns the error. */
    public HawserException handlerFailed(Throwable error) {
        HawserException failure = new HawserException.Closed(
                "the connection to " + peer + " was aborted because a handler threw " + ErrorLog.describe(error),
                error);
        if (!(error instanceof HawserException)) {
            loop().errors().report("a handler failed, which aborts its connection", error);
        }
        abort.accept(failure);
        return failure;
    }
}
