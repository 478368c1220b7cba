package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;

/** The payload of an {@link Records#ERROR}: a code, and a text in UTF-8. */
final class CallErrors {
    /** Every peer accepts a message with this much text. */
    private static final int MAX_TEXT = 1000;

    private CallErrors() {}

    static MemorySegment encode(int code, String text) {
        ByteBuffer out = ByteBuffer.allocate(Integer.BYTES + Math.min(MAX_TEXT, 3 * Math.min(MAX_TEXT, text.length())))
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(code);
        StandardCharsets.UTF_8
                .newEncoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .encode(CharBuffer.wrap(text), out, true);
        return MemorySegment.ofBuffer(out.flip());
    }

    static HawserException decode(MemorySegment payload, String peer) throws Violation {
        if (payload.byteSize() < Integer.BYTES || payload.byteSize() > Integer.BYTES + MAX_TEXT) {
            throw new Violation("it answered a call with an error of " + payload.byteSize() + " bytes");
        }
        int code = payload.get(Bytes.INT, 0);
        String text = PeerText.printable(
                new String(payload.asSlice(Integer.BYTES).toArray(ValueLayout.JAVA_BYTE), StandardCharsets.UTF_8));
        if (code == Records.NOT_RUN) {
            return new HawserException.NotRun(peer + " did not run the call: " + text, null);
        }
        String what = switch (code) {
            case HawserException.Failed.THREW -> "'s handler threw, and its log has the exception";
            case HawserException.Failed.UNANSWERED -> " left the request unanswered";
            default -> " answered with error " + code + ": " + text;
        };
        return new HawserException.Failed(peer + what, code, text);
    }
}
