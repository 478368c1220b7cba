package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;

/**
 * Tells a shortage from an absence. Without descriptors, the dynamic loader says that a library is missing, and
 * libibverbs leaves out devices without a word and never looks for their providers again.
 */
final class Headroom {
    /** As many as libibverbs holds at once while it lists devices and loads providers. */
    private static final int DESCRIPTORS = 4;

    /** More than the libraries map. */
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

    /** Fails with the shortage, if one may be why a library did not load. */
    static void needRoomForLibrary() throws FabricException {
        needDescriptors();
        new Scratch(BYTES).close();
    }
}
