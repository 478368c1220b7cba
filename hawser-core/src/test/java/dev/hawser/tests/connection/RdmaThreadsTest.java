package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;

@Tag(Rig.RDMA)
@Tag(Rig.ANY_SETUP)
class RdmaThreadsTest extends ThreadsSuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }

    @Override
    int rounds() {
        return Rig.setup().equals("direct") ? 2 : 1;
    }
}
