package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.owner.Owner;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A memory window, which serves one key after another. Allocating or freeing one is a slow firmware command on mlx5,
 * whereas binding and invalidating are requests of the send queue. Its queue pair owns it, and so is destroyed after it.
 */
public final class BoundWindow extends Owner {
    private final QueuePair queuePair;
    private @Nullable MemoryWindow handle;
    private int binds;

    private BoundWindow(QueuePair queuePair) {
        super(queuePair.loop(), "window");
        this.queuePair = queuePair;
    }

    public static BoundWindow allocate(QueuePair queuePair) throws FabricException {
        BoundWindow window = queuePair.adopt(new BoundWindow(queuePair));
        try {
            window.handle = queuePair.domain().handle().allocateWindow();
            return window;
        } catch (Throwable e) {
            window.close();
            throw e;
        }
    }

    /** Stages a bind, on a queue pair that can send. The key is good once that request has completed. */
    public void stageBind(RegionRegistration in, long address, long length, int access) {
        binds++;
        queuePair.handle().stageBind(queuePair.claimSlot(), handle(), in.region(), address, length, access);
    }

    /** Stages the end of its key, on a queue pair that can send. */
    public void stageInvalidate() {
        queuePair.handle().stageInvalidate(queuePair.claimSlot(), handle());
    }

    public int remoteKey() {
        return handle().remoteKey();
    }

    /** Returns whether a further bind would get a key that no late request of the peer can carry. */
    public boolean hasFreshKeys() {
        return binds < MemoryWindow.KEYS;
    }

    private MemoryWindow handle() {
        return Objects.requireNonNull(handle);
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

        queuePair.local().device().fail("a memory window could not be released: " + error.getMessage());
    }
}
