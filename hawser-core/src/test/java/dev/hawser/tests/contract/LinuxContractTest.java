package dev.hawser.tests.contract;

import dev.hawser.internal.fabric.FabricException;
import org.junit.jupiter.api.Nested;

/** The contracts that need no device, on loopback. */
class LinuxContractTest {
    @Nested
    class Hosts extends HostContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.loopback();
        }
    }

    @Nested
    class Tcp extends SocketContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.loopback();
        }
    }

    @Nested
    class Polling extends PollerContract {
        @Override
        protected Testbed openTestbed() throws FabricException {
            return LinuxTestbed.loopback();
        }
    }
}
