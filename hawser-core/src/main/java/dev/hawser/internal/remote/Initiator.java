package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Performs this end's remote reads and writes. They go through a queue pair where possible, and as messages otherwise:
 * on TCP, for a while after a queue pair has failed, and for whatever the device cannot do. When a queue pair fails,
 * its unfinished pieces are retried, and there is no need to know which one caused it: an access that is not allowed
 * ends up as a message, which the peer's {@link Target} refuses with the reason.
 */
final class Initiator {
    private static final int MAX_TRANSFERS = 65_536;
    private static final int MAX_SPARE_BATCHES = 256;
    private static final long FIRST_PAUSE_NS = 250_000_000;
    private static final long MAX_PAUSE_NS = 4_000_000_000L;

    private final RemoteMemory remote;
    private final TransfersByMessage byMessage;
    private final Signal pump;
    private final AtomicInteger transfers = new AtomicInteger();
    private final List<TransferBatch> batches = new ArrayList<>();
    private final List<TransferBatch> spareBatches = new ArrayList<>();
    private final Deque<TransferPiece> ready = new ArrayDeque<>();
    private @Nullable InitiatorChannel channel;
    private volatile @Nullable HawserException ended;
    private long pauseNs = FIRST_PAUSE_NS;
    private long nextOpenNs;

    Initiator(RemoteMemory remote, PendingRequests requests) {
        this.remote = remote;
        this.pump = remote.signal(this::pump);
        this.byMessage = new TransfersByMessage(remote, requests, pump);
    }

    Loop loop() {
        return remote.loop();
    }

    /** Checks a list of transfers and starts them as one batch. Any thread may call it. */
    TransferBatch submit(List<Transfer> list, long timeoutNs, TransferHandler handler) throws HawserException {
        boolean onLoop = loop().inLoop();
        TransferBatch batch =
                onLoop && !spareBatches.isEmpty() ? spareBatches.removeLast() : new TransferBatch(this, remote);
        batch.prepare(list, timeoutNs, handler);
        boolean tooMany = transfers.addAndGet(batch.transfers()) > MAX_TRANSFERS;
        if (onLoop && !tooMany && ended == null) {
            start(batch, Timer.deadline(loop().nowNs(), timeoutNs), false);
        } else {
            startSoon(batch, Timer.deadline(loop().fabric().nanoTime(), timeoutNs), tooMany);
        }
        return batch;
    }

    void forget(TransferBatch batch) {
        transfers.addAndGet(-batch.transfers());
        if (batch.place >= 0) {
            TransferBatch last = batches.removeLast();
            if (batch.place < batches.size()) {
                batches.set(batch.place, last);
                last.place = batch.place;
            }
            batch.place = -1;
        }
        if (!batch.hasFailed() && spareBatches.size() < MAX_SPARE_BATCHES) {
            spareBatches.add(batch);
        }
    }

    /** Returns the current channel, for a message from the peer that refers to it. */
    InitiatorChannel channel() throws Violation {
        if (channel == null) {
            throw new Violation("it spoke of a queue pair for remote memory that was never offered");
        }
        return channel;
    }

    void dropChannel(String why) {
        if (channel != null) {
            channel.fail(why);
        }
    }

    void end(HawserException reason) {
        ended = reason;
        List.copyOf(batches).forEach(batch -> batch.fail(reason));
        ready.clear();
        if (channel != null) {
            channel.stopWaitingForPeer();
        }
    }

    private void startSoon(TransferBatch batch, long deadlineNs, boolean tooMany) throws HawserException {
        // A batch's regions keep the node open, so the loop can have stopped only if the batch is empty.
        if (!loop().execute(() -> remote.guarded(() -> start(batch, deadlineNs, tooMany)))) {
            throw Objects.requireNonNull(ended);
        }
    }

    private void start(TransferBatch batch, long deadlineNs, boolean tooMany) {
        if (ended != null) {
            batch.fail(ended);
        } else if (tooMany) {
            batch.fail(new HawserException.Limit(
                    "more than " + MAX_TRANSFERS + " transfers with " + remote.peer() + " would be under way", null));
        } else {
            batch.place = batches.size();
            batches.add(batch);
            batch.start(ready, deadlineNs);
            pump.raiseOnLoop();
        }
    }

    private void pump() {
        if (TransferPiece.firstOf(ready) != null && channel == null && loop().nowNs() >= nextOpenNs) {
            List<ConnectionServices.RailEndpoint> endpoints =
                    remote.connection().railEndpoints();
            if (!endpoints.isEmpty()) {
                open(endpoints.getFirst());
            }
        }
        if (channel == null) {
            while (!ready.isEmpty()) {
                byMessage.add(ready.removeFirst());
            }
        } else if (!channel.isOpen()) {
            // Wait for the channel to close: a WRITE on its queue pair could still overwrite what is written now.
            return;
        } else if (!byMessage.hasAbandonedWrite()) {
            channel.issue();
        }
        byMessage.send();
    }

    private void open(ConnectionServices.RailEndpoint endpoint) {
        InitiatorChannel opened = remote.adopt(new InitiatorChannel(
                remote, endpoint, ready, byMessage, pump, new TransferBatch(this, remote).newPiece()));
        channel = opened;
        opened.whenClosed(() -> {
            channel = null;
            if (opened.wasHealthy()) {
                pauseNs = FIRST_PAUSE_NS;
            } else if (ended == null) {
                nextOpenNs = loop().nowNs() + pauseNs;
                pauseNs = Math.min(2 * pauseNs, MAX_PAUSE_NS);
                loop().errors()
                        .warn(
                                "remote memory",
                                "the memory of " + remote.peer() + " is reached through messages for now: "
                                        + opened.cause());
            }
            pump.raiseOnLoop();
        });
        opened.offer();
    }
}
