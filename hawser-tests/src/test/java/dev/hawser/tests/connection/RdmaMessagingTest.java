package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaMessagingTest extends MessagingSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
