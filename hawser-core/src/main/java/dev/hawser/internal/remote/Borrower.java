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
 * Makes this end's reads and writes. They go through a queue pair where one can be had, and as messages otherwise: on
 * TCP, for a while after a queue pair has failed, and for whatever the device cannot do. So the peer's loop has the last
 * word on each access, and a queue pair's failure never has to be blamed on one.
 */
final class Borrower {
    private static final int MAX_TRANSFERS = 65_536;
    private static final int MAX_SPARE_JOBS = 256;
    private static final long FIRST_PAUSE_NS = 250_000_000;
    private static final long LAST_PAUSE_NS = 4_000_000_000L;

    private final Shared shared;
    private final Copier copier;
    private final Signal pump;
    private final AtomicInteger transfers = new AtomicInteger();
    private final List<Job> jobs = new ArrayList<>();
    private final List<Job> spareJobs = new ArrayList<>();
    private final Deque<Piece> ready = new ArrayDeque<>();
    private @Nullable BorrowingChannel channel;
    private volatile @Nullable HawserException ended;
    private long pauseNs = FIRST_PAUSE_NS;
    private long nextOpenNs;

    Borrower(Shared shared, Requests requests) {
        this.shared = shared;
        this.pump = shared.owner().signal(this::pump);
        this.copier = new Copier(shared, requests, pump);
    }

    Loop loop() {
        return shared.loop();
    }

    /** From any thread. */
    Job submit(List<Transfer> batch, long timeoutNs, TransferHandler handler) throws HawserException {
        boolean onLoop = loop().inLoop();
        Job job = onLoop && !spareJobs.isEmpty() ? spareJobs.removeLast() : new Job(this, shared);
        job.prepare(batch, timeoutNs, handler);
        boolean tooMany = transfers.addAndGet(job.transfers()) > MAX_TRANSFERS;
        if (onLoop && !tooMany && ended == null) {
            start(job, Timer.deadline(loop().nowNs(), timeoutNs), false);
        } else {
            startSoon(job, Timer.deadline(loop().fabric().nanoTime(), timeoutNs), tooMany);
        }
        return job;
    }

    void forget(Job job) {
        transfers.addAndGet(-job.transfers());
        if (job.place >= 0) {
            Job last = jobs.removeLast();
            if (job.place < jobs.size()) {
                jobs.set(job.place, last);
                last.place = job.place;
            }
            job.place = -1;
        }
        if (!job.hasFailed() && spareJobs.size() < MAX_SPARE_JOBS) {
            spareJobs.add(job);
        }
    }

    /** Returns the channel that the peer is talking about. */
    BorrowingChannel channel() throws Violation {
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
        List.copyOf(jobs).forEach(job -> job.fail(reason));
        ready.clear();
        if (channel != null) {
            channel.stopWaitingForPeer();
        }
    }

    private void startSoon(Job job, long deadlineNs, boolean tooMany) throws HawserException {
        // Its regions keep the node open, so the loop is running unless the batch is empty.
        if (!loop().execute(() -> shared.owner().guarded(() -> start(job, deadlineNs, tooMany)))) {
            throw Objects.requireNonNull(ended);
        }
    }

    private void start(Job job, long deadlineNs, boolean tooMany) {
        if (ended != null) {
            job.fail(ended);
        } else if (tooMany) {
            job.fail(new HawserException.Limit(
                    "more than " + MAX_TRANSFERS + " transfers with " + shared.peer() + " would be under way", null));
        } else {
            job.place = jobs.size();
            jobs.add(job);
            job.start(ready, deadlineNs);
            pump.raiseOnLoop();
        }
    }

    private void pump() {
        if (Piece.firstOf(ready) != null && channel == null && loop().nowNs() >= nextOpenNs) {
            List<Conduit.Berth> berths = shared.conduit().berths();
            if (!berths.isEmpty()) {
                open(berths.getFirst());
            }
        }
        if (channel == null) {
            while (!ready.isEmpty()) {
                copier.add(ready.removeFirst());
            }
        } else if (!channel.isOpen()) {
            // A write of the old queue pair could still land, on top of anything that is begun now.
            return;
        } else if (!copier.hasAbandonedWrite()) {
            channel.issue();
        }
        copier.send();
    }

    private void open(Conduit.Berth berth) {
        BorrowingChannel opened = shared.owner()
                .adopt(new BorrowingChannel(shared, berth, ready, copier, pump, new Job(this, shared).newPiece()));
        channel = opened;
        opened.whenClosed(() -> {
            channel = null;
            if (opened.wasSound()) {
                pauseNs = FIRST_PAUSE_NS;
            } else if (ended == null) {
                nextOpenNs = loop().nowNs() + pauseNs;
                pauseNs = Math.min(2 * pauseNs, LAST_PAUSE_NS);
                loop().errors()
                        .warn(
                                "remote memory",
                                "the memory of " + shared.peer() + " is reached through messages for now: "
                                        + opened.cause());
            }
            pump.raiseOnLoop();
        });
        opened.offer();
    }
}
