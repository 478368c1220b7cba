package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaPeerTest extends PeerSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
