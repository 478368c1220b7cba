package dev.hawser.interop.easyrdma;

import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;

/**
 * Which way a session's messages go, and the RDMA-CM private data that announces it.
 *
 * <pre>
 *  | 'R' 'D' 'M' 'A' | version | oldest compatible version | 0 sends, 1 receives | ignored ...
 * </pre>
 */
enum Direction {
    SEND(0, "send"),
    RECEIVE(1, "receive");

    private static final int BYTES = 7;
    private static final int MAGIC_BYTES = 4;
    private static final int VERSION = 1;

    private final int code;
    private final String verb;

    Direction(int code, String verb) {
        this.code = code;
        this.verb = verb;
    }

    byte[] privateData() {
        return new byte[] {'R', 'D', 'M', 'A', VERSION, VERSION, (byte) code};
    }

    /** Returns what is wrong with a peer's private data, for an end of this direction. */
    Optional<EasyRdmaException> judge(byte[] data, String peer) {
        if (data.length < BYTES || !Arrays.equals(data, 0, MAGIC_BYTES, privateData(), 0, MAGIC_BYTES)) {
            return Optional.of(new EasyRdmaException(
                    Reason.INCOMPATIBLE_PROTOCOL,
                    peer + " does not speak easyRDMA: its private data begins with 0x"
                            + HexFormat.of().formatHex(data, 0, Math.min(data.length, BYTES))));
        }
        int oldest = Byte.toUnsignedInt(data[MAGIC_BYTES + 1]);
        if (oldest > VERSION) {
            return Optional.of(new EasyRdmaException(
                    Reason.INCOMPATIBLE_VERSION,
                    peer + " needs version " + oldest + " or later of easyRDMA's protocol, and this end speaks "
                            + VERSION));
        }
        return data[BYTES - 1] == 1 - code ? Optional.empty() : Optional.of(clash(peer));
    }

    /**
     * Returns whether a reject's private data is this end's own. A listener echoes a request that it finds
     * incompatible. Every listener accepts this end's magic and version, so an echo means that the direction is wrong.
     */
    boolean isEchoedBy(byte[] reject) {
        return reject.length >= BYTES && Arrays.equals(reject, 0, BYTES, privateData(), 0, BYTES);
    }

    EasyRdmaException clash(String peer) {
        return new EasyRdmaException(
                Reason.WRONG_DIRECTION,
                "wrong direction: this end is to " + verb + ", and " + peer + " is not set to do the opposite");
    }

    @Override
    public String toString() {
        return verb;
    }
}
