package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class TcpThreadsTest extends ThreadsSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }

    @Override
    int rounds() {
        return Integer.getInteger("rounds", 24);
    }
}
