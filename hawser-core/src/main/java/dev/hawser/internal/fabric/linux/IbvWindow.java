package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;

/** An {@code ibv_mw} of type 2. Its calls are inline functions in C, which go through the context's table. */
final class IbvWindow extends IbvObject implements MemoryWindow {
    /** The part of a key that the bind chooses. The rest names the window. */
    private static final int TAG = 0xff;

    private int remoteKey;

    IbvWindow(IbvDomain domain, long contextPointer) throws FabricException {
        super(domain.context, destructor(contextPointer), 0);
        NativeFunction allocate = allocator(contextPointer);
        long window = create(() -> scratch.nonNull(
                allocate, scratch.call(allocate, domain.pointer(allocate.name()), Abi.IBV_MW_TYPE_2, 0, 0)));
        remoteKey = Abi.IbvMw.RKEY.get(window);
        nextKey();
    }

    void nextKey() {
        remoteKey = (remoteKey & ~TAG) | ((remoteKey + 1) & TAG);
    }

    static NativeFunction allocator(long contextPointer) {
        return NativeFunction.at("ibv_alloc_mw", Abi.IbvContext.ALLOC_MW.get(contextPointer));
    }

    static NativeFunction destructor(long contextPointer) {
        return NativeFunction.at("ibv_dealloc_mw", Abi.IbvContext.DEALLOC_MW.get(contextPointer));
    }

    @Override
    public int remoteKey() {
        return remoteKey;
    }
}
