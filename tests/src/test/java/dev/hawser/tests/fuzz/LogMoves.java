package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.frame;
import static dev.hawser.tests.support.HandFrames.words;

import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.tests.support.HandFrames;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads a fuzzer's input as the moves of a peer that keeps logs of its own. Positions count from where each log stands,
 * so most moves are nearly right, and a run gets to states that random frames end the connection long before.
 */
final class LogMoves {
    /** Each takes four bytes: the move and its log, four options in the low bits of the next, and an amount. */
    private enum Move {
        /** Adds a record to the log. Options: unpadded, the other kind of its log, any kind. */
        WRITE,
        /** Sends the next bytes. Options: ask for an acknowledgement, ignore the grant, acknowledge, a little too little or else as a span. */
        SEND,
        /** Leaves a gap, or with the first option goes back. */
        SKIP,
        /** Options: END, WHOLE, answer the recall, keep nothing. */
        ASK,
        /** Options: END, NO_MEMORY, recall, acknowledge too little. */
        GRANT,
        REST,
        /** The subject's application reads, or with the first option sends, or with the second sends in place. */
        APPLICATION,
        /** Closes with a receipt. Options: abort, acknowledge too little. */
        CLOSE
    }

    private static final class Log {
        final ByteArrayOutputStream written = new ByteArrayOutputStream();
        int sent;
        int asks;
        int recalls;
    }

    private static final int MOVE_BYTES = 4;
    private static final int MOST_MOVES = 100;
    private static final int[] LOGS = {0, 1, 2, 3, 4, 5, 6, Frames.log(Service.STREAM, false)};

    private final Subject subject;
    private final HandLogs peer;
    private final Map<Integer, Log> logs = new HashMap<>();

    LogMoves(Subject subject, HandLogs peer) {
        this.subject = subject;
        this.peer = peer;
    }

    static List<byte[]> seeds() {
        byte[] rest = move(Move.REST, 0, 0, 0);
        byte[] sendAll = move(Move.SEND, 4, 1, 9000);
        return List.of(
                HandFrames.join(move(Move.WRITE, 0, 1, 3001), move(Move.SEND, 0, 8, 1000), move(Move.SEND, 0, 9, 9000)),
                HandFrames.join(move(Move.WRITE, 0, 0, 5), move(Move.SEND, 0, 0, 16)),
                HandFrames.join(move(Move.WRITE, 4, 0, 8000), sendAll, sendAll, move(Move.APPLICATION, 4, 0, 0)),
                HandFrames.join(
                        move(Move.ASK, 7, 0, 16_000), move(Move.ASK, 2, 2, 8200), rest, move(Move.ASK, 2, 4, 0)),
                HandFrames.join(
                        move(Move.WRITE, 4, 1, 1501),
                        move(Move.ASK, 4, 0, 0),
                        move(Move.SKIP, 4, 0, 800),
                        sendAll,
                        move(Move.SKIP, 4, 1, 9000),
                        rest,
                        move(Move.SEND, 4, 0, 1000),
                        move(Move.ASK, 4, 1, 0)),
                HandFrames.join(
                        move(Move.APPLICATION, 2, 2, 3001),
                        move(Move.GRANT, 2, 8, 512),
                        move(Move.APPLICATION, 2, 1, 100),
                        move(Move.GRANT, 2, 4, 0),
                        move(Move.GRANT, 2, 0, 9000),
                        move(Move.CLOSE, 2, 0, 0)),
                HandFrames.join(move(Move.WRITE, 0, 2, 2000), move(Move.SEND, 0, 4, 2008), move(Move.GRANT, 1, 0, 64)));
    }

    void play(byte[] input) {
        int end = Math.min(input.length, MOST_MOVES * MOVE_BYTES);
        for (int at = 0;
                at + MOVE_BYTES <= end && !subject.connection().closed().isDone();
                at += MOVE_BYTES) {
            int amount = (Byte.toUnsignedInt(input[at + 2]) | input[at + 3] << 8) & 0x3fff;
            // Small amounts matter most, so the upper options scale it down.
            play(
                    Move.values()[input[at] & 7],
                    LOGS[input[at] >> 3 & 7],
                    input[at + 1],
                    amount >> (input[at + 1] >> 4 & 15));
        }
    }

    private void play(Move move, int id, int options, int amount) {
        Log log = logs.computeIfAbsent(id, _ -> new Log());
        HandLogs.Heard heard = peer.heard(id);
        boolean first = (options & 1) != 0;
        boolean second = (options & 2) != 0;
        boolean third = (options & 4) != 0;
        boolean fourth = (options & 8) != 0;
        switch (move) {
            case WRITE -> {
                int kind = third ? amount & 7 : Frames.holdsReplies(id) ? Records.REPLY : second ? Records.REQUEST : 0;
                log.written.writeBytes(first ? HandFrames.unpadded(new byte[amount]) : HandFrames.record(kind, amount));
            }
            case SEND -> {
                long end = Math.min(log.sent + amount, log.written.size());
                end = second ? end : Math.min(end, heard.granted);
                if (end > log.sent) {
                    byte[] bytes = Arrays.copyOfRange(log.written.toByteArray(), log.sent, (int) end);
                    int acks = !third ? 0 : Frames.holdsReplies(id) ? Frames.ACKS_REPLIES : Frames.ACKS_MESSAGES;
                    byte[] envelope =
                            third ? words(log.sent, heard.sent - (fourth ? amount & 15 : 0)) : words(log.sent);
                    int flags = acks | (first ? Frames.ACK_NOW : 0);
                    if (fourth && !third) {
                        peer.send(frame(Frames.SPAN, flags, id, words(log.sent, 0, bytes.length)));
                        peer.send(Arrays.copyOf(bytes, bytes.length / 2));
                        peer.send(Arrays.copyOfRange(bytes, bytes.length / 2, bytes.length));
                    } else {
                        peer.send(frame(Frames.DATA, flags, id, envelope, bytes));
                    }
                    log.sent = (int) end;
                }
            }
            case SKIP -> log.sent = Math.clamp(log.sent + (first ? -amount : amount), 0, log.written.size());
            case ASK -> {
                // The service stream's window is what can fill the whole budget.
                long wanted = log.written.size() + (Frames.streamOf(id) == Service.STREAM ? 8L * amount : amount);
                long numbers = (long) ++log.asks << 32 | (third ? heard.recall : 0);
                peer.send(frame(Frames.ASK, options & 3, id, words(log.sent, wanted, fourth ? 0 : wanted, numbers)));
            }
            case GRANT -> {
                log.recalls += third ? 1 : 0;
                long received = heard.sent - (fourth ? amount : 0);
                peer.send(frame(Frames.GRANT, options & 3, id, words(received, heard.sent + amount, log.recalls)));
            }
            case REST -> peer.rest();
            case APPLICATION -> subject.act(Frames.streamOf(id) & 3, options & 3, amount);
            case CLOSE -> {
                Control.Receipt receipt = new Control.Receipt(id, (int) heard.sent - (second ? amount : 0));
                Control.Cause cause = first ? Control.Cause.ABORTED : Control.Cause.DONE;
                peer.send(ControlCodec.encode(new Control.Close(cause, "", List.of(receipt))));
            }
        }
    }

    @SuppressWarnings("EnumOrdinal")
    private static byte[] move(Move move, int log, int options, int amount) {
        return new byte[] {(byte) (move.ordinal() | log << 3), (byte) options, (byte) amount, (byte) (amount >> 8)};
    }
}
