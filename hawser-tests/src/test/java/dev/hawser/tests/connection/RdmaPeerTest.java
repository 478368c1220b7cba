package dev.hawser.tests.connection;

import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaPeerTest extends PeerSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
