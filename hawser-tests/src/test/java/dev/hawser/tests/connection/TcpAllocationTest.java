package dev.hawser.tests.connection;

class TcpAllocationTest extends AllocationSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
