package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.grant;
import static dev.hawser.tests.support.HandFrames.words;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Stream;
import dev.hawser.TransportMode;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A peer that takes a message on TCP, and then asks a queue pair for a range of the log. One byte is the refusal. */
class FalseChunkTest {
    private static final int SIZE = 200_000;
    private static final int STREAM = 2;
    private static final int LOG = Frames.log(STREAM, false);
    private static final int RANGE = 1000;
    private static final int ONE_CREDIT = 1;

    /** The buffer of a message that went from its file holds whatever an earlier message left there. */
    @ParameterizedTest
    @CsvSource({"false, 0, 1000", "false, 199008, 1", "false, 500000, 1", "true, 0, 1"})
    void itGetsOnlyBytesThatWereWrittenToTheLog(boolean fromFile, long offset, int answer, @TempDir Path folder)
            throws Exception {
        byte[] bytes = Noise.bytes(SIZE, 1);
        try (Subject subject = Subject.roomy()) {
            SimFabric fabric = subject.peerHost.newProcess();
            HandSocket socket = openOnTcp(subject, fabric);
            Stream stream = subject.connection().stream(STREAM);
            if (fromFile) {
                var _ = stream.sendFileInPlace(MemorySegment.NULL, Files.write(folder.resolve("file"), bytes), 0, SIZE);
            } else {
                stream.send(bytes);
            }
            for (int i = 0; i < 100; i++) {
                subject.pause();
                var _ = socket.readAll();
            }
            HandQueuePair queuePair = upgrade(subject, fabric, socket);
            assertThat(subject.holds(Kind.FILE)).isEqualTo(fromFile);

            queuePair.lengthsHeard.clear();
            assertThat(queuePair.send(
                            words(Frames.lead(Frames.CHUNK, 0, LOG, ONE_CREDIT), Records.HEADER + offset, RANGE)))
                    .isTrue();
            assertThat(queuePair.lengthsHeard)
                    .filteredOn(length -> length != Frames.HEADER)
                    .containsExactly(answer);
            fabric.process().kill();
            subject.finish();
        }
    }

    private static HandSocket openOnTcp(Subject subject, SimFabric fabric) throws Exception {
        HandSocket socket = HandSocket.dialling(subject, fabric);
        socket.write(Samples.greeting(TransportMode.AUTO, false));
        socket.write(ControlCodec.encode(new Control.PathDown(0, 1, false, "not yet")));
        socket.write(grant(LOG, 0, 2 * SIZE, 0));
        return socket;
    }

    private static HandQueuePair upgrade(Subject subject, SimFabric fabric, HandSocket socket) throws Exception {
        HandQueuePair queuePair = new HandQueuePair(subject, fabric);
        socket.write(ControlCodec.encode(Samples.offer(2, 1, queuePair.endpoint())));
        Control.Answer answer = (Control.Answer) socket.read(0);
        queuePair.connect(answer.endpoint());
        assertThat(queuePair.send(HandQueuePair.withoutCredits(ControlCodec.encode(Samples.probe(2, answer.token())))))
                .isTrue();
        socket.write(ControlCodec.encode(Samples.pathUp(2)));
        assertThat(subject.connection().transport().rdma()).isTrue();
        return queuePair;
    }
}
