package dev.hawser.bench.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EngineTest {
    private static final Engine ENGINE = Engine.connected();

    @ParameterizedTest
    @ValueSource(ints = {112, 4096, 10_000, 65_536})
    void aMessageThatFitsOneBufferIsNeverCopied(int size) throws HawserException {
        // Receives turn large only once large frames have used them.
        for (int i = 0; i < 64; i++) {
            var _ = ENGINE.sendsInPlace(size);
        }
        for (int i = 0; i < 1000; i++) {
            assertThat(ENGINE.sendsInPlace(size)).isTrue();
        }
    }

    @Test
    void aFewBytesAreCopiedBehindTheirFramesHeader() throws HawserException {
        var _ = ENGINE.sendsInPlace(64);
        assertThat(ENGINE.sendsInPlace(64)).isFalse();
    }

    @Test
    void aLargeOneIsNotCopiedEvenOnAColdConnection() throws HawserException {
        Engine cold = Engine.connected();
        for (int size : new int[] {65_721, 200_000, 1 << 20}) {
            assertThat(cold.sendsInPlace(size)).isTrue();
        }
    }
}
