package dev.hawser.tests.netty;

import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;

@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class RdmaNettySuiteTest extends NettySuite {
    RdmaNettySuiteTest() {
        super(Medium.RDMA);
    }
}
