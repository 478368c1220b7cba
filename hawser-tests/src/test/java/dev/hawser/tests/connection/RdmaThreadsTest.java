package dev.hawser.tests.connection;

import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaThreadsTest extends ThreadsSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }

    @Override
    int rounds() {
        return 2;
    }
}
