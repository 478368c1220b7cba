package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaClosingTest extends ClosingSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
