package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OnDemandRegion;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Pages;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;

/** An implicit on-demand registration. Each view has a key of its own, so that a request outside it is caught. */
final class SimOnDemandRegion extends SimHandle implements OnDemandRegion {
    private final SimDomain domain;

    SimOnDemandRegion(SimProcess process, SimDomain domain) {
        super(process, Kind.ON_DEMAND_REGION, domain);
        this.domain = domain;
    }

    @Override
    public MemoryRegion cover(MemorySegment memory) throws FabricException {
        if (isClosed()) {
            throw misuse(Call.REGISTER_ON_DEMAND, Errno.EINVAL, "used after it was closed");
        }
        Pages pages = domain.pagesOf(Call.REGISTER_ON_DEMAND, memory, AccessFlags.LOCAL_WRITE);
        return domain.enrol(new SimRegion(process, domain, this, pages, memory, AccessFlags.LOCAL_WRITE, 0));
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        domain.context.needHardware(call);
    }

    /** Returns true, because on Linux a view is not a kernel object and cannot keep the registration open. */
    @Override
    protected boolean takesDependentsAlong() {
        return true;
    }

    @Override
    protected void release() {}
}
