package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.grant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Region;
import dev.hawser.TransportMode;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.tests.support.Noise;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A peer that acknowledges bytes which it has not read. */
class FalseAcknowledgementTest {
    private static final int SIZE = 200_000;
    private static final int STREAM = 2;

    @Test
    void aSpanThatIsStuckInItsSocketLetsGoOfItsMemoryAndStillHasItsLength() throws Exception {
        try (Subject subject = new Subject(false)) {
            subject.sim.tcp().bufferBytes(16 * 1024);
            SimFabric fabric = subject.peerHost.newProcess();
            HandSocket peer = HandSocket.dialling(subject, fabric);
            UUID none = new UUID(0, 0);
            peer.write(ControlCodec.magic());
            peer.write(ControlCodec.encode(new Control.Hello(
                    2, 2, 0, TransportMode.TCP, SIZE, SIZE, 4, 1, 7, new UUID(1, 2), 0, none, "", "")));
            int log = Frames.log(STREAM, false);
            peer.write(grant(log, 0, 2 * SIZE, 0));
            var _ = peer.readAll();
            byte[] bytes = Noise.bytes(SIZE, 1);
            Region region = subject.allocate(SIZE);
            region.segment().copyFrom(MemorySegment.ofArray(bytes));

            CompletableFuture<Void> free = subject.connection().stream(STREAM).sendInPlace(region);
            subject.pause();
            assertThat(free).isNotDone();
            peer.write(grant(log, Records.HEADER + SIZE, 2 * SIZE, 0));
            assertThat(free).isCompleted();
            region.segment().fill((byte) 1);

            ByteArrayOutputStream arrived = new ByteArrayOutputStream();
            for (int i = 0; i < 100; i++) {
                arrived.writeBytes(peer.readAll());
                subject.pause();
            }
            byte[] span = Arrays.copyOfRange(arrived.toByteArray(), arrived.size() - SIZE, arrived.size());
            assertThat(span).startsWith(Arrays.copyOf(bytes, 8000)).endsWith(new byte[SIZE - 16 * 1024]);
            var _ = region.closeAsync();
            fabric.process().kill();
            subject.finish();
        }
    }
}
