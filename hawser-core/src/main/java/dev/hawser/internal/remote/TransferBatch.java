package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.ServiceRequests;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/**
 * One batch of transfers. It ends when all bytes are in place or it has failed, and in either case only once the device
 * no longer accesses its memory. A batch that succeeded is reused. One that failed is not, since its pieces may still
 * be in queues.
 */
final class TransferBatch {
    /** The index in the initiator's list of active batches, or -1. */
    int place = -1;

    private final Initiator initiator;
    private final RemoteMemory remote;
    private final Timer deadline;
    private final List<TransferPiece> firstPieces = new ArrayList<>(1);
    private final List<TransferPiece> sparePieces = new ArrayList<>(1);
    private final List<RegionView> regions = new ArrayList<>(1);
    private @Nullable TransferHandler handler;
    private @Nullable HawserException failure;
    private long timeoutNs;
    private long bytesLeft;
    private int piecesOnDevice;
    private boolean wrote;

    TransferBatch(Initiator initiator, RemoteMemory remote) {
        this.initiator = initiator;
        this.remote = remote;
        this.deadline = new Timer(remote.loop(), () -> remote.guarded(this::expire));
    }

    /** Checks the transfers against their keys, and enters their regions. The batch must then be started or failed. */
    void prepare(List<Transfer> batch, long timeout, TransferHandler onDone) throws HawserException {
        List<Transfer> indexed = batch instanceof RandomAccess ? batch : List.copyOf(batch);
        for (int i = 0; i < indexed.size(); i++) {
            add(indexed.get(i));
        }
        RegionView.enterAll(regions);
        timeoutNs = timeout;
        handler = onDone;
        wrote = false;
    }

    void start(Deque<TransferPiece> ready, long deadlineNs) {
        // An empty batch ends at once, but from the timer, so that its handler does not run inside the submitting call.
        deadline.at(bytesLeft == 0 ? 0 : deadlineNs);
        for (int i = 0; i < firstPieces.size(); i++) {
            ready.add(firstPieces.get(i));
        }
        firstPieces.clear();
    }

    TransferPiece newPiece() {
        return sparePieces.isEmpty() ? new TransferPiece(this) : sparePieces.removeLast();
    }

    int transfers() {
        return regions.size();
    }

    boolean hasFailed() {
        return failure != null;
    }

    boolean isFor(TransferHandler candidate) {
        return candidate.equals(handler);
    }

    /**
     * Records that a piece was posted or sent as a message. Once a write has been, a failure may have an
     * unknown outcome.
     */
    void begun(TransferPiece piece) {
        wrote |= piece.write;
    }

    void onDevice(int change) {
        piecesOnDevice += change;
    }

    void finished(TransferPiece piece) {
        bytesLeft -= piece.length;
        sparePieces.add(piece);
        endIfSettled();
    }

    /** Fails the batch. Only the first failure is kept. */
    void fail(HawserException error) {
        if (failure == null && handler != null) {
            failure = wrote && !(error instanceof HawserException.Denied)
                    ? new HawserException.OutcomeUnknown(
                            "a write may have happened in whole or in part: " + error.getMessage(), error)
                    : error;
            endIfSettled();
        }
    }

    /**
     * Fails the batch, and closes the queue pair if pieces are posted on it. A posted request cannot be withdrawn, so
     * its memory is safe to reuse only once the queue pair is gone.
     */
    void abandon(HawserException reason) {
        fail(reason);
        if (piecesOnDevice > 0) {
            initiator.dropChannels(String.valueOf(reason.getMessage()));
        }
    }

    void endIfSettled() {
        TransferHandler told = handler;
        HawserException outcome = failure;
        if (told == null || piecesOnDevice > 0 || (bytesLeft > 0 && outcome == null)) {
            return;
        }
        handler = null;
        deadline.cancel();
        RegionView.leaveAll(regions);
        initiator.forget(this);
        regions.clear();
        try {
            told.onDone(outcome);
        } catch (Throwable e) {
            remote.handlerFailed(e);
        }
    }

    private void add(Transfer transfer) throws HawserException {
        RemoteKey key = transfer.key();
        RegionView local = RegionView.of(transfer.local(), remote);
        TransferPiece piece = newPiece().cover(transfer.isWrite(), key.id(), local, transfer.offset(), 0, local.size());
        ServiceRequests.Verdict verdict = TransferPiece.judge(
                TransferPiece.flagsOf(key.access()), key.size(), piece.write, piece.remoteOffset, piece.length);
        if (verdict != ServiceRequests.Verdict.DONE) {
            throw piece.denial(remote.peer(), verdict);
        }
        if (piece.length > 0) {
            firstPieces.add(piece);
            regions.add(local);
            bytesLeft += piece.length;
        }
    }

    private void expire() {
        if (bytesLeft == 0) {
            endIfSettled();
        } else {
            abandon(new HawserException.Timeout(
                    "the memory of " + remote.peer() + " was not reached within " + Units.time(timeoutNs), null));
        }
    }
}
