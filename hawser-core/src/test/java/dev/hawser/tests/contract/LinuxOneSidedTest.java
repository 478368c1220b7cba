package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** READs and WRITEs on the devices, connected as this run connects. */
@Tag(Rig.RDMA)
class LinuxOneSidedTest extends OneSidedContract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.devices();
    }

    @Override
    protected boolean throughCm() {
        return !Rig.setup().equals("direct") || sender.context.info().iwarp();
    }

    @Test
    @Tag(Rig.GUEST)
    void theGuestsDriversAreKnownAsSoftwareAndRefuseWhatTheyLack() {
        assertThat(sender.context.info())
                .returns(true, DeviceInfo::software)
                .returns(!iwarp, DeviceInfo::windows)
                .returns(false, DeviceInfo::onDemandPaging);
        assertFails(sender.domain::registerOnDemand, Errno.EOPNOTSUPP);
        if (iwarp) {
            assertFails(sender.domain::allocateWindow, Errno.EOPNOTSUPP);
        }
    }
}
