package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class ShmThreadsTest extends ThreadsSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }

    @Override
    int rounds() {
        return Integer.getInteger("rounds", 24);
    }
}
