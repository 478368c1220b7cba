package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;

/**
 * A completion queue that is never used. libsiw takes a ring at the mapping offset 0x90000 for a failure, with no errno,
 * although the kernel gives that offset out like any other. Being the lowest free one, it then comes up again each
 * time, so a context would stop at about 60 queue pairs. This ring starts below that offset and ends above it.
 */
final class SiwSpacer extends IbvObject {
    /** A context with fewer objects has not got near the offset, and is spared the megabyte. */
    static final int OBJECTS_BEFORE = 32;

    private static final int BAD_OFFSET = 0x90000;
    private static final int ENTRY_BYTES = 32;

    SiwSpacer(IbvDeviceContext context) throws FabricException {
        super(context, context.lib.destroyCq, 0);
        NativeFunction create = context.lib.createCq;
        create(() -> scratch.nonNull(
                create,
                scratch.call(create, context.pointer(create.name()), BAD_OFFSET / ENTRY_BYTES + 1, 0, 0, 0, 0)));
    }
}
