package dev.hawser.tests.contract;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;

/** The contract of RDMA-CM, on RoCE and on iWARP. */
@Tag(Rig.RDMA)
@Tag(Rig.CM)
class LinuxCmContractTest extends CmContract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.devices();
    }
}
