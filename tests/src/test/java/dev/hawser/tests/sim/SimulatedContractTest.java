package dev.hawser.tests.sim;

import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.contract.CmContract;
import dev.hawser.tests.contract.DeviceContract;
import dev.hawser.tests.contract.HostContract;
import dev.hawser.tests.contract.OneSidedContract;
import dev.hawser.tests.contract.PollerContract;
import dev.hawser.tests.contract.SocketContract;
import dev.hawser.tests.contract.Testbed;
import dev.hawser.tests.contract.TransferContract;
import dev.hawser.tests.contract.WindowContract;
import org.junit.jupiter.api.Nested;

/** The contracts that the Linux fabric is held to, on the simulated one. */
class SimulatedContractTest {
    @Nested
    class Hosts extends HostContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE).withGuardedMemory();
        }
    }

    @Nested
    class Tcp extends SocketContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class Polling extends PollerContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class SoftRoceDevices extends DeviceContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class SoftRoceTransfers extends TransferContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class Mlx5Devices extends DeviceContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5);
        }
    }

    @Nested
    class Mlx5Transfers extends TransferContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5);
        }
    }

    @Nested
    class InfinibandDevices extends DeviceContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5_INFINIBAND);
        }
    }

    @Nested
    class InfinibandTransfers extends TransferContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5_INFINIBAND);
        }
    }

    @Nested
    class SoftRoceCm extends CmContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class InfinibandCm extends CmContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5_INFINIBAND);
        }
    }

    @Nested
    class IwarpCm extends CmContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.SIW);
        }
    }

    @Nested
    class Mlx5OneSided extends OneSidedContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5);
        }

        @Override
        protected boolean throughCm() {
            return false;
        }
    }

    @Nested
    class SoftRoceOneSided extends OneSidedContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }

        @Override
        protected boolean throughCm() {
            return true;
        }
    }

    @Nested
    class IwarpOneSided extends OneSidedContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.SIW);
        }

        @Override
        protected boolean throughCm() {
            return true;
        }
    }

    @Nested
    class SoftRoceWindows extends WindowContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.RXE);
        }
    }

    @Nested
    class Mlx5Windows extends WindowContract {
        @Override
        protected Testbed openTestbed() {
            return new SimulatedTestbed(Profile.MLX5);
        }
    }
}
