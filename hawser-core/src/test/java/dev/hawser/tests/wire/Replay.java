package dev.hawser.tests.wire;

import static dev.hawser.tests.support.HandFrames.word;

import dev.hawser.Option;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import dev.hawser.tests.support.HandFrames;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;

/** Plays one direction of a recorded socket. Each frame waits for the grant that it needs and the data that it confirms. */
final class Replay {
    private final Socket socket;
    private final Map<Integer, Long> granted = new HashMap<>();
    private final Map<Integer, Long> received = new HashMap<>();

    Replay(Socket socket) {
        this.socket = socket;
    }

    void play(byte[] recording) throws IOException, Violation {
        InputStream frames = new ByteArrayInputStream(recording);
        socket.getOutputStream().write(frames.readNBytes(ControlCodec.MAGIC_LENGTH));
        socket.getOutputStream().write(read(frames));
        socket.getInputStream().skipNBytes(ControlCodec.MAGIC_LENGTH);
        while (frames.available() > 0) {
            byte[] frame = read(frames);
            while (!isDue(frame)) {
                hear(read(socket.getInputStream()));
            }
            socket.getOutputStream().write(frame);
        }
    }

    private boolean isDue(byte[] frame) throws Violation {
        long lead = word(frame, 0);
        int log = Frames.log(lead);
        int acknowledged = Frames.log(Frames.streamOf(log), (Frames.flags(lead) & Frames.ACKS_REPLIES) != 0);
        return switch (Frames.type(lead)) {
            case Frames.DATA ->
                end(frame) <= granted.getOrDefault(log, (long) Frames.floor(log, Option.WINDOW.defaultValue()))
                        && (!Frames.hasAck(lead) || word(frame, 2) <= received.getOrDefault(acknowledged, 0L));
            case Frames.GRANT -> word(frame, 1) <= received.getOrDefault(log, 0L);
            case Frames.ASK, Frames.PING, Frames.PONG -> true;
            default ->
                !(ControlCodec.decode(MemorySegment.ofArray(frame), 0, frame.length) instanceof Control.Close close)
                        || close.receipts().stream()
                                .allMatch(receipt -> receipt.received() <= received.getOrDefault(receipt.log(), 0L));
        };
    }

    private void hear(byte[] frame) {
        long lead = word(frame, 0);
        if (Frames.type(lead) == Frames.DATA) {
            received.put(Frames.log(lead), end(frame));
        } else if (Frames.type(lead) == Frames.GRANT) {
            granted.put(Frames.log(lead), word(frame, 2));
        }
    }

    private static long end(byte[] data) {
        return word(data, 1) + data.length - Frames.DATA_HEADER - (Frames.hasAck(word(data, 0)) ? Long.BYTES : 0);
    }

    private static byte[] read(InputStream in) throws IOException {
        byte[] lead = in.readNBytes(Frames.HEADER);
        return HandFrames.join(lead, in.readNBytes(Frames.length(word(lead, 0)) - Frames.HEADER));
    }
}
