package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.path.Backlog;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Performs this end's remote reads and writes. They go through a queue pair on each rail where possible, and as messages otherwise:
 * on TCP, for a while after a queue pair has failed, and for whatever the device cannot do. When a queue pair fails,
 * its unfinished pieces are retried, and there is no need to know which one caused it: an access that is not allowed
 * ends up as a message, which the peer's {@link Target} refuses with the reason.
 */
final class Initiator {
    private static final int MAX_TRANSFERS = 65_536;
    private static final int MAX_SPARE_BATCHES = 256;
    private static final long FIRST_PAUSE_NS = 250_000_000;
    private static final long MAX_PAUSE_NS = 4_000_000_000L;

    /** Longer transfers are split, so that little is repeated after a failure and no registration stalls the loop. */
    private static final int MAX_PIECE = 1 << 20;

    /** One rail's queue pair, and the pause after a failure. */
    private static final class Rail {
        @Nullable
        InitiatorChannel channel;

        long pauseNs = FIRST_PAUSE_NS;
        long nextOpenNs;
    }

    private final RemoteMemory remote;
    private final TransfersByMessage byMessage;
    private final Signal pump;
    private final AtomicInteger transfers = new AtomicInteger();
    private final List<TransferBatch> batches = new ArrayList<>();
    private final List<TransferBatch> spareBatches = new ArrayList<>();
    private final Deque<TransferPiece> ready = new ArrayDeque<>();
    private final List<Rail> rails =
            Stream.generate(Rail::new).limit(ControlCodec.MAX_RAILS).toList();

    /** The channels of {@link #rails}, open or closing. */
    private final List<InitiatorChannel> channels = new ArrayList<>(1);

    private volatile @Nullable HawserException ended;
    private long nextSpreadNs;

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
    InitiatorChannel channel(int rail) throws Violation {
        InitiatorChannel channel = rails.get(rail).channel;
        if (channel == null) {
            throw new Violation("it spoke of a queue pair for remote memory that was never offered");
        }
        return channel;
    }

    void dropChannels(String why) {
        List.copyOf(channels).forEach(channel -> channel.fail(why));
    }

    void end(HawserException reason) {
        ended = reason;
        List.copyOf(batches).forEach(batch -> batch.fail(reason));
        ready.clear();
        List.copyOf(channels).forEach(InitiatorChannel::stopWaitingForPeer);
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
        TransferPiece first = TransferPiece.firstOf(ready);
        if (first != null) {
            openChannels(first.length
                            + (channels.isEmpty()
                                    ? 0
                                    : channels.getFirst().backlog.bytes())
                    > Backlog.PIECE);
        }
        for (int i = 0; i < channels.size(); i++) {
            if (!channels.get(i).isOpen()) {
                // Wait for the channel to close: a WRITE on its queue pair could still overwrite what is written now.
                return;
            }
        }
        if (channels.isEmpty()) {
            while (!ready.isEmpty()) {
                byMessage.add(ready.removeFirst());
            }
        } else if (!byMessage.hasAbandonedWrite()) {
            issue();
        }
        byMessage.send();
    }

    /** Gives each piece to the channel that would finish it first. */
    private void issue() {
        double quickest = Double.MAX_VALUE;
        for (int i = 0; i < channels.size(); i++) {
            quickest = channels.get(i).canSend()
                    ? Math.min(quickest, channels.get(i).backlog.nsPerByte())
                    : quickest;
        }
        while (TransferPiece.firstOf(ready) != null) {
            InitiatorChannel best = null;
            for (int i = 0; i < channels.size(); i++) {
                InitiatorChannel next = channels.get(i);
                if (next.hasRoom()
                        && (channels.size() == 1 || next.backlog.hasRoom(quickest))
                        && (best == null || next.backlog.nextDoneNs() < best.backlog.nextDoneNs())) {
                    best = next;
                }
            }
            if (best == null) {
                break;
            }
            best.issueNext(channels.size() == 1 ? MAX_PIECE : Backlog.PIECE);
        }
        for (int i = 0; i < channels.size(); i++) {
            channels.get(i).postStaged();
        }
    }

    /** Further rails get their queue pairs only once there is more than a piece to move. */
    private void openChannels(boolean onEveryRail) {
        long nowNs = loop().nowNs();
        if (!channels.isEmpty()
                && (!onEveryRail || nowNs < nextSpreadNs || remote.connection().railCount() == 1)) {
            return;
        }
        nextSpreadNs = onEveryRail ? nowNs + FIRST_PAUSE_NS : nextSpreadNs;
        List<ConnectionServices.RailEndpoint> endpoints = remote.connection().railEndpoints();
        for (int i = 0; i < endpoints.size(); i++) {
            ConnectionServices.RailEndpoint endpoint = endpoints.get(i);
            Rail rail = rails.get(endpoint.rail());
            if (rail.channel == null && nowNs >= rail.nextOpenNs && (onEveryRail || channels.isEmpty())) {
                open(rail, endpoint);
            }
        }
    }

    private void open(Rail rail, ConnectionServices.RailEndpoint endpoint) {
        InitiatorChannel opened = remote.adopt(new InitiatorChannel(
                remote, endpoint, ready, byMessage, pump, new TransferBatch(this, remote).newPiece()));
        rail.channel = opened;
        channels.add(opened);
        opened.whenClosed(() -> {
            rail.channel = null;
            channels.remove(opened);
            if (opened.wasHealthy()) {
                rail.pauseNs = FIRST_PAUSE_NS;
                nextSpreadNs = 0;
            } else if (ended == null) {
                rail.nextOpenNs = loop().nowNs() + rail.pauseNs;
                rail.pauseNs = Math.min(2 * rail.pauseNs, MAX_PAUSE_NS);
                loop().errors()
                        .warn(
                                "remote memory",
                                "the memory of " + remote.peer() + " is reached "
                                        + (channels.isEmpty() ? "through messages" : "on fewer rails") + " for now: "
                                        + opened.cause());
            }
            pump.raiseOnLoop();
        });
        opened.offer();
    }
}
