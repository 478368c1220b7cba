package dev.hawser.internal.remote;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Transfers pieces as messages on the service stream, without one-sided RDMA. The peer's loop copies their bytes. */
final class TransfersByMessage {
    /**
     * A request carries at most {@link ServiceRequests#MAX_DATA}, so this bounds what the service stream has to hold.
     */
    private static final int MAX_UNANSWERED = 16;

    private final RemoteMemory remote;
    private final PendingRequests requests;
    private final Signal onRoom;
    private final PendingRequests.ReplyListener replyListener = this::onReply;
    private final Deque<TransferPiece> waiting = new ArrayDeque<>();
    private final List<TransferPiece> unanswered = new ArrayList<>();

    TransfersByMessage(RemoteMemory remote, PendingRequests requests, Signal onRoom) {
        this.remote = remote;
        this.requests = requests;
        this.onRoom = onRoom;
    }

    void add(TransferPiece piece) {
        waiting.add(piece);
    }

    /**
     * Returns whether a write of a failed batch is still unanswered. The peer may yet apply it, so transfers through
     * the queue pair must wait, or it could overwrite them.
     */
    boolean hasAbandonedWrite() {
        for (int i = 0; i < unanswered.size(); i++) {
            if (unanswered.get(i).write && unanswered.get(i).batch.hasFailed()) {
                return true;
            }
        }
        return false;
    }

    void send() {
        while (TransferPiece.firstOf(waiting) != null && unanswered.size() < MAX_UNANSWERED) {
            TransferPiece piece = TransferPiece.takeFrom(waiting, ServiceRequests.MAX_DATA);
            try {
                requests.ask(piece, replyListener);
                piece.batch.begun(piece);
                unanswered.add(piece);
            } catch (HawserException.Limit e) {
                piece.batch.fail(e);
            } catch (InternalError fault) {
                piece.batch.fail(piece.localFault(fault));
            }
        }
    }

    private void onReply(Message reply) throws Violation {
        TransferPiece piece = unanswered.removeFirst();
        ServiceRequests.Verdict verdict = ServiceRequests.verdict(reply);
        int length = reply.size() - ServiceRequests.REPLY_HEADER;
        onRoom.raiseOnLoop();
        if (verdict != ServiceRequests.Verdict.DONE) {
            piece.batch.fail(piece.denial(remote.peer(), verdict));
        } else if (length != (piece.write ? 0 : piece.length)) {
            throw new Violation("it answered a transfer of " + piece.length + " bytes with " + length);
        } else if (!piece.batch.hasFailed()) {
            try {
                if (!piece.write) {
                    reply.copyTo(ServiceRequests.REPLY_HEADER, piece.local().segment(), piece.localOffset, length);
                    Copies.raiseFault();
                }
            } catch (InternalError fault) {
                piece.batch.fail(piece.localFault(fault));
                return;
            }
            remote.counters().add(Counter.REMOTE_BYTES_COPIED, piece.length);
            piece.batch.finished(piece);
        }
    }
}
