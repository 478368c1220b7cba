package dev.hawser.tests.contract;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/** Every contract, on the RDMA devices and their addresses. */
@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class LinuxRdmaContractTest {
    @Nested
    class Hosts extends HostContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.devices();
        }
    }

    @Nested
    class Tcp extends SocketContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.devices();
        }
    }

    @Nested
    class Polling extends PollerContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.devices();
        }
    }

    @Nested
    class Devices extends DeviceContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.devices();
        }
    }

    @Nested
    class Transfers extends TransferContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.devices();
        }
    }
}
