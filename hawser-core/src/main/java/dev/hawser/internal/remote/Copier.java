package dev.hawser.internal.remote;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.wire.Asks;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Does pieces without the device: the peer's loop copies their bytes to and from messages. */
final class Copier {
    /** With {@link Asks#MAX_DATA} each, this bounds what the service stream has to hold. */
    private static final int MAX_UNANSWERED = 16;

    private final Shared shared;
    private final Requests requests;
    private final Signal onRoom;
    private final Requests.Asker asker = this::onReply;
    private final Deque<Piece> waiting = new ArrayDeque<>();
    private final List<Piece> unanswered = new ArrayList<>();

    Copier(Shared shared, Requests requests, Signal onRoom) {
        this.shared = shared;
        this.requests = requests;
        this.onRoom = onRoom;
    }

    void add(Piece piece) {
        waiting.add(piece);
    }

    /** Returns whether a write that was given up may still land, so that the device must not overtake it. */
    boolean hasAbandonedWrite() {
        for (int i = 0; i < unanswered.size(); i++) {
            if (unanswered.get(i).write && unanswered.get(i).job.hasFailed()) {
                return true;
            }
        }
        return false;
    }

    void send() {
        while (Piece.firstOf(waiting) != null && unanswered.size() < MAX_UNANSWERED) {
            Piece piece = Piece.takeFrom(waiting, Asks.MAX_DATA);
            try {
                requests.ask(piece, asker);
                piece.job.begun(piece);
                unanswered.add(piece);
            } catch (HawserException.Limit e) {
                piece.job.fail(e);
            } catch (InternalError fault) {
                piece.job.fail(piece.localFault(fault));
            }
        }
    }

    private void onReply(Message reply) throws Violation {
        Piece piece = unanswered.removeFirst();
        Asks.Verdict verdict = Asks.verdict(reply);
        int length = reply.size() - Asks.REPLY_HEADER;
        onRoom.raiseOnLoop();
        if (verdict != Asks.Verdict.DONE) {
            piece.job.fail(piece.denial(shared.peer(), verdict));
        } else if (length != (piece.write ? 0 : piece.length)) {
            throw new Violation("it answered a transfer of " + piece.length + " bytes with " + length);
        } else if (!piece.job.hasFailed()) {
            try {
                if (!piece.write) {
                    reply.copyTo(Asks.REPLY_HEADER, piece.local().segment(), piece.localOffset, length);
                    Copies.raiseFault();
                }
            } catch (InternalError fault) {
                piece.job.fail(piece.localFault(fault));
                return;
            }
            shared.counters().add(Counter.REMOTE_BYTES_COPIED, piece.length);
            piece.job.finished(piece);
        }
    }
}
