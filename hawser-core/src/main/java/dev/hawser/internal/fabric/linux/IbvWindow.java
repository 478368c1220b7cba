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
        remoteKey = keyAfter(Abi.IbvMw.RKEY.get(window));
    }

    /** Returns the window's current key, for an invalidation posted on {@code user}, and advances to the next key. */
    int retireKey(IbvQueuePair user) {
        int retired = remoteKey;
        // Providers name a window to the device by this field, and leave it to the caller to keep it up to date.
        Abi.IbvMw.RKEY.set(pointerFor(user), retired);
        remoteKey = keyAfter(retired);
        return retired;
    }

    private static int keyAfter(int key) {
        return (key & ~TAG) | ((key + 1) & TAG);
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
