package dev.hawser.spark;

import dev.hawser.Message;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Puts together the blocks of one request. Thread-safe. */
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

    /** Whole blocks are handed over together from this many bytes on, since each hand-over wakes the task. */
    private static final int BATCH_BYTES = 1 << 20;

    private record Whole(int block, ByteBuf bytes, long size) {}

    private final Request request;
    private final Sink sink;
    private final CompletableFuture<Optional<Throwable>> ended = new CompletableFuture<>();

    /** What has come of the next block. A peer gets memory for the bytes that it sends, not for the size that it claims. */
    private final List<ByteBuf> pieces = new ArrayList<>();

    private final Queue<Whole> batch = new ArrayDeque<>();
    private long batchBytes;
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
    synchronized void take(Message chunk, ChunkBuffers buffers) throws IOException {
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
            keep(buffers, chunk, at, length);
            at += length;
            receivedOfNext += length;
            if (receivedOfNext == request.lengthOf(size)) {
                if (!skipNext) {
                    addToBatch(size);
                }
                endBlock();
            }
        }
    }

    synchronized void fail(Throwable cause) {
        dropPieces();
        batch.forEach(whole -> whole.bytes.release());
        batch.clear();
        ended.complete(Optional.of(cause));
    }

    private void keep(ChunkBuffers buffers, Message chunk, int at, int length) {
        if (skipNext || length == 0) {
            return;
        }
        try {
            pieces.add(buffers.keep(chunk, at, length));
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

    private void addToBatch(long size) {
        ByteBuf bytes = pieces.size() == 1
                ? pieces.getFirst()
                : new CompositeByteBuf(ChunkBuffers.POOL, true, Integer.MAX_VALUE, pieces);
        batch.add(new Whole(next, bytes, size));
        pieces.clear();
        batchBytes += bytes.readableBytes();
    }

    private void handOver() {
        batchBytes = 0;
        for (Whole whole; (whole = batch.poll()) != null; ) {
            try {
                sink.arrived(whole.block, whole.bytes, whole.size);
            } finally {
                whole.bytes.release();
            }
        }
    }

    private void endBlock() {
        dropPieces();
        receivedOfNext = 0;
        skipNext = false;
        boolean last = ++next == request.blocks().size();
        if (last || batchBytes >= BATCH_BYTES) {
            handOver();
        }
        if (last) {
            ended.complete(Optional.ofNullable(trouble));
        }
    }

    private void dropPieces() {
        pieces.forEach(ByteBuf::release);
        pieces.clear();
    }
}
