package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.owner.Owner;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A memory window that is reused for one key after another. Allocating or freeing a window is a slow firmware command
 * on mlx5, whereas binding and invalidating are work requests on the send queue. The queue pair owns its windows, so
 * they are freed before the queue pair is destroyed.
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

    /** Stages a bind. The queue pair must be able to send. The remote key is valid once the bind has completed. */
    public void stageBind(RegionRegistration registration, long address, long length, int access) {
        binds++;
        queuePair.handle().stageBind(queuePair.claimWorkId(), handle(), registration.region(), address, length, access);
    }

    /** Stages the invalidation of the current key. The queue pair must be able to send. */
    public void stageInvalidate() {
        queuePair.handle().stageInvalidate(queuePair.claimWorkId(), handle());
    }

    public int remoteKey() {
        return handle().remoteKey();
    }

    /**
     * Returns whether another bind would get a key that this window has not had before. A repeated key could admit a
     * late request of the peer.
     */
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

    /** A window that cannot be freed keeps its region from being deregistered, so the whole device is closed. */
    @Override
    protected void releaseFailed(Throwable error) {

        queuePair.local().device().fail("a memory window could not be released: " + error.getMessage());
    }
}
