package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;

@Tag(Rig.RDMA)
class RdmaServingTest extends ServingSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }
}
