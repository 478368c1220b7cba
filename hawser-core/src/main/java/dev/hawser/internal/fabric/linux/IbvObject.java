package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;

/**
 * A verbs object created from a device context: its pointer, the function that destroys it, and scratch memory for
 * its calls.
 */
abstract class IbvObject implements Handle {
    final IbvDeviceContext context;
    final Scratch scratch;
    private final NativeFunction destructor;
    private long pointer;

    /** Makes the native object, using the new handle's scratch. */
    interface Constructor {
        long create() throws FabricException;
    }

    /** The subclass's constructor must go on to call {@link #create}. */
    IbvObject(IbvDeviceContext context, NativeFunction destructor, long scratchBytes) throws FabricException {
        this.context = context;
        this.destructor = destructor;
        scratch = new Scratch(scratchBytes);
    }

    /** Returns the new pointer, and leaves nothing behind if it throws. */
    final long create(Constructor constructor) throws FabricException {
        try {
            pointer = constructor.create();
        } finally {
            if (pointer == 0) {
                scratch.close();
            }
        }
        context.adopt(this);
        return pointer;
    }

    final boolean isOpen() {
        return pointer != 0;
    }

    /** Returns the pointer. Call it before touching the scratch, which is freed together with it. */
    final long pointer(String call) throws FabricException {
        if (pointer == 0) {
            throw Descriptor.closed(call);
        }
        return pointer;
    }

    /**
     * Returns the pointer for a work request of {@code user}, where a closed or a foreign object is the caller's bug.
     */
    final long pointerFor(IbvObject user) {
        if (pointer == 0 || !context.equals(user.context)) {
            throw new IllegalArgumentException("a work request names something closed, or of another context");
        }
        return pointer;
    }

    @Override
    public void close() throws FabricException {
        if (pointer != 0) {
            destructor.checkReturned(destructor.call(pointer));
            forget();
        }
    }

    /** Forgets an object that could not be destroyed. The kernel frees its part when the context closes. */
    void abandon() {
        forget();
    }

    /** Called once, when the pointer has become invalid. */
    void gone() {}

    private void forget() {
        pointer = 0;
        gone();
        scratch.close();
        context.disown(this);
    }
}
