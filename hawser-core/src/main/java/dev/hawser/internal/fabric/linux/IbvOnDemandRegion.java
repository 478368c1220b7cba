package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OnDemandRegion;
import java.lang.foreign.MemorySegment;

/** The {@code ibv_mr} that stands for the whole address space. */
final class IbvOnDemandRegion extends IbvObject implements OnDemandRegion {
    private final int localKey;

    /** A range of the on-demand registration. It owns nothing, and gives a peer no access. */
    private record View(long address, int localKey) implements MemoryRegion {
        @Override
        public int remoteKey() {
            return 0;
        }

        @Override
        public void close() {}
    }

    IbvOnDemandRegion(IbvDomain domain) throws FabricException {
        super(domain.context, domain.context.lib.deregMr, 0);
        NativeFunction register = context.lib.regMr;
        int access = Abi.IBV_ACCESS_ON_DEMAND | AccessFlags.LOCAL_WRITE;
        localKey = Abi.IbvMr.LKEY.get(create(() -> scratch.nonNull(
                register, scratch.call(register, domain.pointer(register.name()), 0, Abi.SIZE_MAX, access))));
    }

    @Override
    public MemoryRegion cover(MemorySegment memory) throws FabricException {
        if (!isOpen()) {
            throw Descriptor.closed("cover memory");
        }
        return new View(memory.address(), localKey);
    }
}
