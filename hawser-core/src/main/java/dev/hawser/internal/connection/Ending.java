package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.wire.Control;
import org.jspecify.annotations.Nullable;

/**
 * How a connection ends.
 *
 * @param reason what later operations fail with
 * @param orderly whether it is a close in good order, which is a success if all that was sent is confirmed
 * @param cleanInput whether the peer has vouched that all it sent has arrived
 * @param farewell what to tell the peer, if it has not been told and may be listening
 */
record Ending(
        HawserException reason,
        boolean orderly,
        boolean cleanInput,
        Control.@Nullable Cause causeToSend,
        String textToSend) {
    static Ending failure(HawserException reason, Control.Cause farewell, String words) {
        return new Ending(reason, false, false, farewell, words);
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
        boolean done = close.cause() == Control.Cause.DONE;
        return new Ending(
                CloseReasons.failure(peer, close), done, done, done ? Control.Cause.ABORTED : null, "it had closed");
    }
}
