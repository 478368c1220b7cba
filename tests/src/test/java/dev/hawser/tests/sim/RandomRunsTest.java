package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;

@Tag("slow")
class RandomRunsTest {
    @Test
    void twoThousandSeedsLoseLeakAndHangNothing() {
        Set<Long> digests = new HashSet<>();
        for (long seed = 1; seed <= 2000; seed++) {
            digests.add(RandomRun.run(seed, false).digest());
        }
        assertThat(digests).hasSize(2000);
    }

    @Test
    void norDoAThousandOnOneHost() {
        Set<Long> digests = new HashSet<>();
        for (long seed = 0; seed < 1000; seed++) {
            digests.add(RandomRun.run(RandomRun.ONE_HOST + seed, false).digest());
        }
        assertThat(digests).hasSize(1000);
    }

    @Test
    void inAThousandServicesEachCallEndsOnceAndRunsAtMostOnce() {
        Set<Long> digests = new HashSet<>();
        for (long seed = 0; seed < 1000; seed++) {
            digests.add(RandomRun.run(RandomRun.SERVICE + seed, false).digest());
        }
        assertThat(digests).hasSize(1000);
    }

    @ParameterizedTest
    @org.junit.jupiter.params.provider.CsvFileSource(resources = "failed-seeds.txt")
    void aSeedThatOnceFailedPasses(long seed) {
        assertThat(RandomRun.run(seed, false).toString()).doesNotContain("VIOLATION");
    }

    @Test
    void oneSeedGivesOneRun() {
        for (long seed = 1; seed <= 200; seed++) {
            assertThat(RandomRun.run(seed, false).digest())
                    .as("seed %d", seed)
                    .isEqualTo(RandomRun.run(seed, false).digest());
        }
        assertThat(RandomRun.run(1, true)).hasToString(RandomRun.run(1, true).toString());
    }
}
