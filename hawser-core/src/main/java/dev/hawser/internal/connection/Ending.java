package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.wire.Control;
import org.jspecify.annotations.Nullable;

/**
 * How a connection ends.
 *
 * @param reason what later operations fail with
 * @param orderly whether it is a clean close, which succeeds if the peer has confirmed everything sent to it
 * @param cleanInput whether the peer's CLOSE guarantees that everything it sent has arrived
 * @param causeToSend the cause for the CLOSE that this end sends, or null if the peer needs no further CLOSE
 * @param textToSend the explanation in that CLOSE
 */
record Ending(
        HawserException reason,
        boolean orderly,
        boolean cleanInput,
        Control.@Nullable Cause causeToSend,
        String textToSend) {
    static Ending failure(HawserException reason, Control.Cause cause, String text) {
        return new Ending(reason, false, false, cause, text);
    }

    static Ending violation(String peer, String how) {
        return failure(
                new HawserException.Protocol(peer + " broke the protocol: " + how, null), Control.Cause.PROTOCOL, how);
    }

    static Ending lost(String peer, String why) {
        return failure(
                new HawserException.Lost("the connection to " + peer + " was lost: " + why, null),
                Control.Cause.ABORTED,
                "it had lost this end");
    }

    static Ending noRdma(String peer, String why) {
        return failure(CloseReasons.noRdma(peer, why), Control.Cause.RDMA_UNAVAILABLE, why);
    }

    /** This end closed, and the peer has confirmed everything. */
    static Ending closedHere(HawserException reason) {
        return new Ending(reason, true, false, null, "");
    }

    static Ending closedByPeer(String peer, Control.Close close) {
        // A clean close is answered with ABORTED, because DONE would claim that all this end sent was acknowledged. The
        // peer is in CLOSE_SENT, where any CLOSE ends it cleanly.
        boolean done = close.cause() == Control.Cause.DONE;
        return new Ending(
                CloseReasons.failure(peer, close), done, done, done ? Control.Cause.ABORTED : null, "it had closed");
    }
}
