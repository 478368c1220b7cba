package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;

/**
 * Distinguishes a shortage of resources from a missing library or device. With no free descriptors, the dynamic loader
 * reports a library as missing, and libibverbs silently omits devices and never looks for their providers again.
 */
final class Headroom {
    /** As many as libibverbs holds at once while it lists devices and loads providers. */
    private static final int DESCRIPTORS = 4;

    /** More memory than the RDMA libraries map when they load. */
    private static final long BYTES = 16 << 20;

    private Headroom() {}

    /** Fails with EMFILE or ENFILE unless the process can open a few more descriptors. */
    static void needDescriptors() throws FabricException {
        int[] opened = new int[DESCRIPTORS];
        int count = 0;
        try (Scratch scratch = new Scratch(0)) {
            for (; count < DESCRIPTORS; count++) {
                opened[count] = scratch.checked(LibC.EVENTFD, 0, Abi.EFD_CLOEXEC, 0);
            }
        } finally {
            for (int i = 0; i < count; i++) {
                LibC.CLOSE.call(opened[i]);
            }
        }
    }

    /** Fails if descriptors or memory are so short that this may be why a library did not load. */
    static void needRoomForLibrary() throws FabricException {
        needDescriptors();
        new Scratch(BYTES).close();
    }
}
