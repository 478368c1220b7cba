package dev.hawser.spark;

import dev.hawser.Message;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;

/** Gives a link's chunks their place in the pool of direct memory that Spark's own transport uses. Runs on the link's loop. */
final class ChunkBuffers {
    static final ByteBufAllocator POOL = NettyUtils.getSharedPooledByteBufAllocator(true, false);

    /** Where the next chunk is arriving. */
    private @Nullable ByteBuf lent;

    /** Returns null if the pool has no room. */
    @Nullable
    MemorySegment lend(int size) {
        try {
            lent = allocate(size);
            return segmentOf(lent);
        } catch (OutOfMemoryError _) {
            takeBack();
            return null;
        }
    }

    /** Returns a part of the chunk that is being handled, for the caller to release. It is copied unless it has arrived in the pool. */
    ByteBuf keep(Message chunk, int at, int length) {
        if (lent != null) {
            return lent.retainedSlice(at, length);
        }
        ByteBuf copy = allocate(length);
        try {
            chunk.copyTo(at, segmentOf(copy), 0, length);
            return copy;
        } catch (Throwable e) {
            copy.release();
            throw e;
        }
    }

    /** The chunk has been handled, or will never come. */
    void takeBack() {
        if (lent != null) {
            lent.release();
            lent = null;
        }
    }

    private static ByteBuf allocate(int size) {
        return POOL.directBuffer(size, size).writerIndex(size);
    }

    private static MemorySegment segmentOf(ByteBuf buffer) {
        return MemorySegment.ofBuffer(buffer.nioBuffer());
    }
}
