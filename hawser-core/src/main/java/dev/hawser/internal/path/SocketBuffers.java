package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The read buffer and the scratch space that all TCP paths of a loop share, held only while there is such a path. */
public final class SocketBuffers {
    private static final int READ_BYTES = 256 * 1024;

    private final Pool pool;
    private @Nullable Chunk chunk;
    private int users;

    public SocketBuffers(Pool pool) {
        this.pool = pool;
    }

    /** Returns the memory: scratch space up to {@link Pool#SMALL}, and the read buffer after that. */
    public MemorySegment join() throws FabricException {
        if (chunk == null) {
            chunk = pool.take(READ_BYTES);
        }
        users++;
        return chunk.memory();
    }

    public void leave() {
        if (--users == 0 && chunk != null) {
            chunk.release();
            chunk = null;
        }
    }
}
