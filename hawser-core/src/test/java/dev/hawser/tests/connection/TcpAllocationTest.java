package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpAllocationTest extends AllocationSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
