package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaHostileTest extends HostileSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
