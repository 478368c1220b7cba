package dev.hawser.interop.easyrdma;

import org.jspecify.annotations.Nullable;

/**
 * The application's hold on one of a session's own buffers. Each acquire or receive creates a new object, so a stale
 * reference cannot affect the buffer's next holder.
 */
abstract class HeldRegion implements AutoCloseable {
    final Buffers buffers;
    private @Nullable Slot slot;

    HeldRegion(Buffers buffers, Slot slot) {
        this.buffers = buffers;
        this.slot = slot;
    }

    public final synchronized void release() {
        buffers.release(slot());
        end();
    }

    @Override
    public final synchronized void close() {
        if (slot != null) {
            release();
        }
    }

    final synchronized Slot slot() {
        if (slot == null) {
            throw new IllegalStateException("this region has been queued or released");
        }
        return slot;
    }

    final synchronized void end() {
        slot = null;
    }
}
