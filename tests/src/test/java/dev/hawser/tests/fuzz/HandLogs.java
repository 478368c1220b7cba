package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.word;

import dev.hawser.HawserException;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Service;
import dev.hawser.testkit.sim.SimFabric;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** A peer on an open connection that follows what the subject says of each log, and checks that its grants are backed. */
final class HandLogs {
    /** What the subject has said last under one log's number. */
    static final class Heard {
        long received;
        long granted;
        int recall;

        /** How far the subject has sent its own log of that number. */
        long sent;
    }

    private final Subject subject;
    private final HandSocket socket;
    private final Map<Integer, Heard> logs = new HashMap<>();
    private final ByteArrayOutputStream input = new ByteArrayOutputStream();
    private int parsed = ControlCodec.MAGIC_LENGTH;

    HandLogs(Subject subject, SimFabric fabric) throws HawserException, FabricException {
        this.subject = subject;
        this.socket = HandSocket.dialling(subject, fabric);
        send(Samples.greeting(TransportMode.TCP, false));
    }

    Heard heard(int log) {
        return logs.computeIfAbsent(log, _ -> {
            Heard heard = new Heard();
            heard.granted = floor(log);
            return heard;
        });
    }

    void send(byte[] frame) {
        socket.write(frame);
        listen();
    }

    /** Says nothing for long enough that an unused grant is recalled. */
    void rest() {
        subject.rest();
        listen();
    }

    /** Returns the room that the subject has granted beyond the floors, and that is still unused. */
    long promised() {
        return logs.entrySet().stream()
                .mapToLong(log -> Math.max(0, log.getValue().granted - log.getValue().received - floor(log.getKey())))
                .sum();
    }

    private void listen() {
        input.writeBytes(socket.readAll());
        byte[] bytes = input.toByteArray();
        while (bytes.length - parsed >= Frames.HEADER) {
            int length = Frames.length(word(Arrays.copyOfRange(bytes, parsed, parsed + Frames.HEADER), 0));
            if (length > bytes.length - parsed) {
                break;
            }
            hear(Arrays.copyOfRange(bytes, parsed, parsed + length));
            parsed += length;
        }
        input.reset();
        input.write(bytes, Math.min(parsed, bytes.length), Math.max(0, bytes.length - parsed));
        parsed = Math.max(0, parsed - bytes.length);
        // There are two reserves for receiving, and the service stream's messages are the largest.
        if (promised() > Subject.MEMORY_LIMIT + Subject.MAX_MESSAGE + Frames.MAX_LENGTH) {
            throw subject.sim.failure("it has granted " + promised() + " bytes, which is more than it has");
        }
    }

    private void hear(byte[] frame) {
        long lead = word(frame, 0);
        Heard log = heard(Frames.log(lead));
        if (Frames.type(lead) == Frames.GRANT) {
            log.received = word(frame, 1);
            log.granted = word(frame, 2);
            log.recall = (int) word(frame, 3);
        } else if (Frames.type(lead) == Frames.DATA) {
            log.sent = word(frame, 1) + frame.length - Frames.DATA_HEADER - (Frames.hasAck(lead) ? Long.BYTES : 0);
        }
    }

    private static int floor(int log) {
        return Frames.floor(log, Frames.streamOf(log) == Service.STREAM ? Integer.MAX_VALUE : Subject.WINDOW);
    }
}
