package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.memory.Registration;
import dev.hawser.internal.owner.Owner;
import org.jspecify.annotations.Nullable;

/** A memory window. Its queue pair owns it, and so is destroyed after it. */
public final class BoundWindow extends Owner {
    private final QueuePair queuePair;
    private @Nullable MemoryWindow handle;
    private int remoteKey;
    private boolean stuck;

    private BoundWindow(QueuePair queuePair) {
        super(queuePair.loop(), "window");
        this.queuePair = queuePair;
    }

    /** Stages the bind, on a queue pair that can send. The key is good once that request has completed. */
    public static BoundWindow bind(QueuePair queuePair, Registration in, long address, long length, int access)
            throws FabricException {
        BoundWindow window = queuePair.adopt(new BoundWindow(queuePair));
        try {
            MemoryWindow allocated = queuePair.domain().handle().allocateWindow();
            window.handle = allocated;
            window.remoteKey = allocated.remoteKey();
            queuePair.handle().stageBind(queuePair.claimSlot(), allocated, in.region(), address, length, access);
            return window;
        } catch (FabricException e) {
            window.close();
            throw e;
        }
    }

    public int remoteKey() {
        return remoteKey;
    }

    /** Returns whether the device would not let go of it, so that its key may still be good. */
    public boolean isStuck() {
        return stuck;
    }

    @Override
    protected void release() throws FabricException {
        if (handle != null) {
            handle.close();
        }
    }

    /** Its region cannot be deregistered any more, so the whole context has to go. */
    @Override
    protected void releaseFailed(Throwable error) {
        stuck = true;
        queuePair.local().device().fail("a memory window could not be released: " + error.getMessage());
    }
}
