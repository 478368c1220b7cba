package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;

/**
 * An unused completion queue that works around a bug in libsiw. That library treats a ring at the mapping offset
 * 0x90000 as a failure, with no errno, although the kernel assigns that offset like any other. The offset then remains
 * the lowest free one and is assigned again on every attempt, so a context could create only about 60 queue pairs. This
 * queue's ring starts below that offset and ends above it, so that no other ring gets it.
 */
final class SiwSpacer extends IbvObject {
    /**
     * A context with fewer objects is not yet near the bad offset, and does without the spacer's megabyte of memory.
     */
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
