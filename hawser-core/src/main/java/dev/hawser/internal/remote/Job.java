package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One batch of transfers. It ends when all bytes are in place or it has failed, and the device has let go. */
public final class Job {
    /** What follows a batch that went well, on the loop. */
    public interface Sequel {
        Sequel NONE = () -> {};

        void run() throws HawserException, InterruptedException;
    }

    final List<Piece> pieces = new ArrayList<>();
    final Timer deadline;

    private final Borrower borrower;
    private final List<RegionView> regions = new ArrayList<>();
    private final Sequel sequel;
    private final long timeoutNs;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private @Nullable HawserException failure;
    private long bytesLeft;
    private int piecesOnDevice;
    private boolean wrote;
    private boolean over;

    /** Checks the batch against its keys, and enters its regions. The job must then be started or failed. */
    Job(Borrower borrower, Shared shared, List<Transfer> batch, long timeoutNs, Sequel sequel) throws HawserException {
        this.borrower = borrower;
        this.sequel = sequel;
        this.timeoutNs = timeoutNs;
        this.deadline = new Timer(
                shared.loop(),
                () -> shared.owner()
                        .guarded(() -> abandon(new HawserException.Timeout(
                                "the memory of " + shared.peer() + " was not reached within " + Units.time(timeoutNs),
                                null))));
        for (Transfer transfer : batch) {
            RemoteKey key = transfer.key();
            RegionView local = RegionView.of(transfer.local(), shared.owner());
            Piece piece = new Piece(this, transfer.isWrite(), key.id(), local, transfer.offset(), 0, local.size());
            Service.Verdict verdict =
                    Piece.judge(Piece.flagsOf(key.access()), key.size(), piece.write, piece.remoteOffset, piece.length);
            if (verdict != Service.Verdict.DONE) {
                throw piece.denial(shared.peer(), verdict);
            }
            if (piece.length > 0) {
                pieces.add(piece);
                regions.add(local);
                bytesLeft += piece.length;
            }
        }
        RegionView.enterAll(regions);
    }

    public CompletableFuture<Void> done() {
        return done;
    }

    /** Waits for it to end. An interrupt ends it early, but is not answered before the device has let go either. */
    public void await() throws HawserException, InterruptedException {
        try {
            done.get(Timer.deadline(Failures.LOOP_GRACE_NS, timeoutNs), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw Failures.during("transfer", (HawserException) Objects.requireNonNull(e.getCause()));
        } catch (TimeoutException e) {
            throw stuck(e);
        } catch (InterruptedException e) {
            borrower.loop().execute(() -> abandon(new HawserException.Closed("it was interrupted", null)));
            if (!Failures.awaitUninterruptibly(done, Failures.LOOP_GRACE_NS)) {
                throw stuck(e);
            }
            throw e;
        }
    }

    int transfers() {
        return regions.size();
    }

    boolean hasFailed() {
        return failure != null;
    }

    /** A piece has left this end, by either way. */
    void begun(Piece piece) {
        wrote |= piece.write;
    }

    void onDevice(int change) {
        piecesOnDevice += change;
    }

    void finished(Piece piece) {
        bytesLeft -= piece.length;
        endIfSettled();
    }

    /** The first failure counts. */
    void fail(HawserException error) {
        if (failure == null && !over) {
            failure = wrote && !(error instanceof HawserException.Denied)
                    ? new HawserException.OutcomeUnknown(
                            "a write may have happened in whole or in part: " + error.getMessage(), error)
                    : error;
            endIfSettled();
        }
    }

    void endIfSettled() {
        if (over || piecesOnDevice > 0 || (bytesLeft > 0 && failure == null)) {
            return;
        }
        over = true;
        deadline.cancel();
        RegionView.leaveAll(regions);
        borrower.forget(this);
        Failures.settle(done, failure != null ? failure : runSequel());
    }

    /** A request cannot be withdrawn from a queue pair, so its destination is safe only once that has gone. */
    private void abandon(HawserException reason) {
        fail(reason);
        if (piecesOnDevice > 0) {
            borrower.dropChannel(String.valueOf(reason.getMessage()));
        }
    }

    private @Nullable HawserException runSequel() {
        try {
            sequel.run();
            return null;
        } catch (HawserException e) {
            return e;
        } catch (InterruptedException e) {
            throw new AssertionError("a loop never waits", e);
        }
    }

    private static IllegalStateException stuck(Exception cause) {
        return new IllegalStateException(
                "the transfer has not ended, so its regions are still in use: a handler must be blocking its loop",
                cause);
    }
}
