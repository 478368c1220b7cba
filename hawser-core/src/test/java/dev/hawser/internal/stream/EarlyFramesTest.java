package dev.hawser.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class EarlyFramesTest {
    private static final int LENGTH = 64 * 1024;

    private final Random random = new Random(1);
    private final byte[] log = new byte[LENGTH];
    private final PartialMessage partial = new PartialMessage(null, null);
    private final EarlyFrames early = new EarlyFrames(partial);

    EarlyFramesTest() {
        random.nextBytes(log);
    }

    @Test
    void shortFramesInAnyOrderAreKeptOnceAndLeaveNoGap() {
        addShuffled(16, LENGTH);
        addShuffled(16, LENGTH);

        assertThat(early.gaps(LENGTH)).isZero();
        long position = 16;
        while (!early.isEmpty()) {
            EarlyFrames.Run run = early.takeStartingBy(position);
            assertThat(run.bytes()).isEqualTo(Arrays.copyOfRange(log, (int) position, (int) run.end()));
            position = run.end();
        }
        assertThat(position).isEqualTo(LENGTH);
    }

    @Test
    void whatBelongsToThePartialMessageIsHeldOnlyThere() throws Exception {
        addShuffled(LENGTH / 2, LENGTH);
        partial.begin(0, Records.header(LENGTH - Records.HEADER, Records.PLAIN), false);
        assertThat(partial.add(MemorySegment.ofArray(log), Records.HEADER, 8, Records.HEADER, LENGTH))
                .isTrue();
        early.moveIntoPartial();
        addShuffled(16, LENGTH / 2);

        while (!early.isEmpty()) {
            assertThat(early.takeStartingBy(LENGTH).bytes()).isNull();
        }
        assertThat(partial.memory().toArray(ValueLayout.JAVA_BYTE))
                .isEqualTo(Arrays.copyOfRange(log, Records.HEADER, LENGTH));
    }

    private void addShuffled(int from, int to) {
        List<Integer> positions = new ArrayList<>();
        for (int position = from; position < to; position += 16) {
            positions.add(position);
        }
        Collections.shuffle(positions, random);
        positions.forEach(position -> early.add(position, MemorySegment.ofArray(log), position, 16));
    }
}
