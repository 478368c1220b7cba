package dev.hawser.interop.easyrdma;

import org.jspecify.annotations.Nullable;

/** One lending of one of a session's own buffers. A stale one can do nothing to the next. */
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
