package dev.hawser.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.tests.support.HandFrames;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Lies that a peer can tell in shared memory. Each ends its connection, and leaves the loop at rest. */
class HostileRingTest {
    private static final byte[] RECORD = HandFrames.record(Records.MESSAGE, 100);

    static List<Arguments> lies() {
        byte[] offer = offer(HandRing.SLAB_BYTES);
        byte[] slab = HandRing.move(HandRing.SLAB, RECORD);
        return List.of(
                Arguments.of("does not fit its ring", List.of(frame(Frames.PONG, 0), frame(Frames.WRAP))),
                Arguments.of("outside the limits", List.of(slab, offer(0x7fff_ff00))),
                Arguments.of("was refused", List.of(slab, offer(2L * HandRing.SLAB_BYTES))),
                Arguments.of("is in use", List.of(slab, offer, slab, offer)),
                Arguments.of("which is not shared", List.of(inSlab(0, 0))),
                Arguments.of("of a slab of", List.of(slab, offer, inSlab(0, HandRing.SLAB_BYTES - 8))),
                Arguments.of("of a slab of", List.of(slab, offer, inSlab(0, 0xffff_fff8L))),
                Arguments.of("is next", List.of(slab, offer, inSlab(0, 0), inSlab(0, 0))),
                Arguments.of("was not offered", List.of(frame(Frames.SLAB_ANSWER, 0, 0, 0, 0))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("lies")
    void theConnectionEndsWithTheCause(String cause, List<byte[]> moves) throws Exception {
        try (Subject subject = Subject.sharingMemory()) {
            moves.forEach(new HandRing(subject, subject.peerHost.newProcess())::play);
            subject.rest();
            assertThat(subject.connection().closed().exceptionNow())
                    .isInstanceOf(HawserException.Protocol.class)
                    .hasMessageContaining(cause);
            subject.finish();
        }
    }

    private static byte[] offer(long bytes) {
        return frame(Frames.SLAB_OFFER, 5, bytes, 0, 0);
    }

    private static byte[] inSlab(long position, long offset) {
        return frame(Frames.SLAB_DATA, position, 0, 5, offset | (long) RECORD.length << 32);
    }

    private static byte[] frame(int type, long... words) {
        return HandRing.move(HandRing.FRAME, HandFrames.frame(type, 0, 0, HandFrames.words(words)));
    }
}
