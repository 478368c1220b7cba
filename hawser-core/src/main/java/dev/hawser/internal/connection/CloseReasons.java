package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.wire.Control;

/** Converts a peer's CLOSE to the exception that this end reports. */
public final class CloseReasons {
    private CloseReasons() {}

    public static HawserException failure(String peer, Control.Close close) {
        return switch (close.cause()) {
            case DONE -> new HawserException.Closed(peer + " closed the connection", null);
            case ABORTED -> new HawserException.Lost(peer + " aborted the connection: " + close.reason(), null);
            case REFUSED -> new HawserException.Refused(peer + " refused the connection: " + close.reason(), null);
            case PROTOCOL -> new HawserException.Protocol(peer + " reports a protocol error: " + close.reason(), null);
            case RDMA_UNAVAILABLE -> noRdma(peer, close.reason());
        };
    }

    public static HawserException noRdma(String peer, String why) {
        return new HawserException.RdmaUnavailable(
                "RDMA with " + peer + " is required by one end, but " + why + "; the transport option auto allows TCP",
                null);
    }

    /** Returns the text of a refusal for want of shared memory. */
    public static String noShm(String why) {
        return "shared memory is required by one end, but " + why
                + "; the transport option auto allows other transports";
    }
}
