package dev.hawser.spark;

import dev.hawser.Message;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;

/** Puts together the blocks of one request, in the pool of direct memory that Spark's own transport uses. Thread-safe. */
final class Fetch {
    /** Hears at most once of each block, on the loop. */
    interface Sink {
        /**
         * Takes a block, by its place in the request.
         *
         * @param bytes released when this returns, unless they are retained
         * @param size of the whole block, of which the request may have asked for a part
         */
        void arrived(int block, ByteBuf bytes, long size);
    }

    private static final ByteBufAllocator POOL = NettyUtils.getSharedPooledByteBufAllocator(true, false);

    private final Request request;
    private final Sink sink;
    private final CompletableFuture<Optional<Throwable>> ended = new CompletableFuture<>();

    /** What has come of the next block. A peer gets memory for the bytes that it sends, not for the size that it claims. */
    private final List<ByteBuf> pieces = new ArrayList<>();

    private int next;
    private int receivedOfNext;
    private boolean skipNext;
    private @Nullable Throwable trouble;

    Fetch(Request request, Sink sink) {
        this.request = request;
        this.sink = sink;
    }

    /** Completes once the sink will hear no more, with the reason if it has not had every block. */
    CompletableFuture<Optional<Throwable>> ended() {
        return ended;
    }

    /** @throws IOException if the chunk does not fit the request */
    synchronized void take(Message chunk) throws IOException {
        int at = Request.CHUNK_HEADER;
        while (at < chunk.size() && !ended.isDone()) {
            long size = chunk.getLong(at);
            int length = chunk.getInt(at + Long.BYTES);
            at += Request.PIECE_HEADER;
            if (size == Request.MISSING) {
                trouble = new IOException(
                        "the executor cannot read " + request.blocks().get(next));
                endBlock();
                continue;
            }
            if (size < 0
                    || length < 0
                    || length > chunk.size() - at
                    || length > request.lengthOf(size) - receivedOfNext) {
                throw new IOException("a piece of " + length + " bytes does not fit a block of " + size);
            }
            if (length < request.lengthOf(size) - receivedOfNext
                    && (at + length < chunk.size() || chunk.size() < Request.MIN_FULL_CHUNK)) {
                throw new IOException("a piece of " + length + " bytes ends neither its block nor a full chunk");
            }
            if (request.limit() == Request.WHOLE && size > Request.WHOLE && !skipNext) {
                skip(new IllegalStateException(request.blocks().get(next) + " has " + size
                        + " bytes, too many for memory: lower spark.network.maxRemoteBlockSizeFetchToMem"));
            }
            keep(chunk, at, length);
            at += length;
            receivedOfNext += length;
            if (receivedOfNext == request.lengthOf(size)) {
                if (!skipNext) {
                    deliver(size);
                }
                endBlock();
            }
        }
    }

    synchronized void fail(Throwable cause) {
        dropPieces();
        ended.complete(Optional.of(cause));
    }

    private void keep(Message chunk, int at, int length) {
        if (skipNext || length == 0) {
            return;
        }
        try {
            ByteBuf piece = POOL.directBuffer(length, length).writerIndex(length);
            pieces.add(piece);
            chunk.copyTo(at, MemorySegment.ofBuffer(piece.nioBuffer()), 0, length);
        } catch (OutOfMemoryError e) {
            // Spark has its own cure: it asks again when other blocks have been read.
            skip(e);
        }
    }

    private void skip(Throwable why) {
        trouble = why;
        skipNext = true;
        dropPieces();
    }

    private void deliver(long size) {
        ByteBuf bytes =
                pieces.size() == 1 ? pieces.getFirst() : new CompositeByteBuf(POOL, true, Integer.MAX_VALUE, pieces);
        pieces.clear();
        try {
            sink.arrived(next, bytes, size);
        } finally {
            bytes.release();
        }
    }

    private void endBlock() {
        dropPieces();
        receivedOfNext = 0;
        skipNext = false;
        if (++next == request.blocks().size()) {
            ended.complete(Optional.ofNullable(trouble));
        }
    }

    private void dropPieces() {
        pieces.forEach(ByteBuf::release);
        pieces.clear();
    }
}
