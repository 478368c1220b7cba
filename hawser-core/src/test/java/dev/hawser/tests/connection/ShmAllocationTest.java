package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmAllocationTest extends AllocationSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}
