package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("rdma")
class RdmaAdmissionTest extends AdmissionSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
