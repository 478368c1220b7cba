package dev.hawser.internal.seal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.nio.NioFabric;
import dev.hawser.internal.wire.Violation;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class SealTest {
    private static final int LENGTH = 8;
    private static final Keys CONNECTION = Keys.extract(new byte[32], Noise.bytes(32, 1));

    private static Seal seal(Keys path, boolean client) {
        return new Seal(new NioFabric("a test"), new Seal.Buffers(), path, client);
    }

    private static MemorySegment frameOf(Seal from) {
        MemorySegment sealed = MemorySegment.ofArray(new byte[LENGTH + Seal.TAG]);
        from.draft().asSlice(0, LENGTH).fill((byte) 7);
        var _ = from.seal(LENGTH, sealed, 0);
        return sealed;
    }

    @Test
    void aFrameOpensOnlyAtTheOtherEndOfItsOwnPath() throws Violation {
        MemorySegment frame = frameOf(seal(CONNECTION.ofRail(0, 1), true));
        assertThat(seal(CONNECTION.ofRail(0, 1), false)
                        .open(frame, 0, LENGTH + Seal.TAG)
                        .asByteBuffer()
                        .get(0))
                .isEqualTo((byte) 7);
        for (Seal other : List.of(
                seal(CONNECTION.ofRail(0, 1), true),
                seal(CONNECTION.ofRail(1, 1), false),
                seal(CONNECTION.ofRail(0, 2), false),
                seal(CONNECTION.ofSocket(new byte[32]), false),
                seal(Keys.extract(Noise.bytes(32, 2), Noise.bytes(32, 1)).ofRail(0, 1), false))) {
            assertThatThrownBy(() -> other.open(frame, 0, LENGTH + Seal.TAG)).isInstanceOf(Violation.class);
        }
    }

    @Test
    void nothingOpensAfterOneFailure() {
        Seal from = seal(CONNECTION.ofRail(0, 1), true);
        Seal to = seal(CONNECTION.ofRail(0, 1), false);
        MemorySegment first = frameOf(from);
        MemorySegment second = frameOf(from);
        for (MemorySegment frame : List.of(second, second, first)) {
            assertThatThrownBy(() -> to.open(frame, 0, LENGTH + Seal.TAG)).isInstanceOf(Violation.class);
        }
    }

    /** The expected bytes were computed from the wire protocol's description, with another library. */
    @Test
    void theKeysAreThoseOfTheWireProtocol() {
        Seal from = seal(Keys.extract(new byte[32], new byte[] {1}).ofRail(1, 2), true);
        var _ = frameOf(from);
        assertThat(HexFormat.of().formatHex((byte[]) frameOf(from).heapBase().orElseThrow()))
                .isEqualTo("4036a8802578b3e655379ed23c9b45e4f3ec5937ade75fd4");
    }
}
