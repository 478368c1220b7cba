package dev.hawser.internal.remote;

import dev.hawser.Counter;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Deque;

/** Does pieces without the device: the peer's loop copies their bytes to and from messages. */
final class Copier {
    /** With {@link Service#MAX_DATA} each, this bounds what the service stream has to hold. */
    private static final int MAX_UNANSWERED = 16;

    private final Shared shared;
    private final Requests requests;
    private final Signal onRoom;
    private final Deque<Piece> waiting = new ArrayDeque<>();
    private final Deque<Piece> unanswered = new ArrayDeque<>();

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
        return !unanswered.isEmpty() && unanswered.stream().anyMatch(piece -> piece.write && piece.job.hasFailed());
    }

    void send() {
        while (Piece.firstOf(waiting) != null && unanswered.size() < MAX_UNANSWERED) {
            Piece piece = Piece.takeFrom(waiting, Service.MAX_DATA);
            piece.job.begun(piece);
            unanswered.add(piece);
            requests.ask(
                    piece.write
                            ? new Service.Write(piece.key, piece.remoteOffset, piece.memory())
                            : new Service.Read(piece.key, piece.remoteOffset, (int) piece.length),
                    this::onReply);
        }
    }

    private void onReply(Service.Reply reply) throws Violation {
        Piece piece = unanswered.removeFirst();
        onRoom.raiseOnLoop();
        if (reply.verdict() != Service.Verdict.DONE) {
            piece.job.fail(piece.denial(shared.peer(), reply.verdict()));
        } else if (reply.data().byteSize() != (piece.write ? 0 : piece.length)) {
            throw new Violation("it answered a transfer of " + piece.length + " bytes with "
                    + reply.data().byteSize());
        } else if (!piece.job.hasFailed()) {
            if (!piece.write) {
                piece.memory().copyFrom(reply.data());
            }
            shared.counters().add(Counter.REMOTE_BYTES_COPIED, piece.length);
            piece.job.finished(piece);
        }
    }
}
