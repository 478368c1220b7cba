package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import java.lang.foreign.MemorySegment;

/** An {@code ibv_mr}. */
final class IbvRegion extends IbvObject implements MemoryRegion {
    private final long address;
    private final int localKey;
    private final int remoteKey;

    /** Only {@code ibv_reg_mr_iova2} takes the optional flags, such as relaxed ordering. */
    IbvRegion(IbvDomain domain, MemorySegment memory, int access) throws FabricException {
        super(domain.context, domain.context.lib.deregMr, 0);
        NativeFunction register = context.lib.regMrIova2;
        long region = create(() -> scratch.nonNull(
                register,
                scratch.callHolding(
                        register,
                        domain.pointer(register.name()),
                        memory.address(),
                        memory.byteSize(),
                        memory.address(),
                        access,
                        memory)));
        address = memory.address();
        localKey = Abi.IbvMr.LKEY.get(region);
        remoteKey = Abi.IbvMr.RKEY.get(region);
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public int localKey() {
        return localKey;
    }

    @Override
    public int remoteKey() {
        return remoteKey;
    }
}
