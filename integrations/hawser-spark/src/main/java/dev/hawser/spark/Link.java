package dev.hawser.spark;

import dev.hawser.Connection;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;

/** A connection to another executor's server, with the requests that are open on it. Thread-safe. */
final class Link implements MessageHandler {
    private final Connection connection;
    private final Duration patience;
    private final Map<Integer, Fetch> open = new ConcurrentHashMap<>();
    private final AtomicInteger ids = new AtomicInteger();
    private final ChunkBuffers buffers = new ChunkBuffers();
    private volatile long activeNs = System.nanoTime();
    private volatile @Nullable Throwable end;

    /** @param patience how long the link may be without an answer, or without work */
    Link(Connection connection, Duration patience) {
        this.connection = connection;
        this.patience = patience;
        connection.onMessage(this);
        var _ = connection.closed().whenComplete((_, _) -> buffers.takeBack());
        var _ = connection
                .inputEnded()
                .whenComplete((_, error) -> end(
                        error == null ? new IOException("executor " + connection.peerName() + " has stopped") : error));
    }

    /** Sends a request. Its future completes as {@link Fetch#ended} does, at the latest when {@link #review} finds the peer silent. */
    CompletableFuture<Optional<Throwable>> fetch(
            List<ShuffleBlockBatchId> blocks, long offset, int limit, Fetch.Sink sink) {
        Request request = new Request(ids.incrementAndGet(), offset, limit, blocks);
        Fetch fetch = new Fetch(request, sink);
        use();
        open.put(request.id(), fetch);
        var _ = fetch.ended().thenRun(() -> open.remove(request.id()));
        try {
            connection.send(request.toBytes());
        } catch (Throwable e) {
            fetch.fail(e);
        }
        Throwable cause = end;
        if (cause != null) {
            fetch.fail(cause);
        }
        return fetch.ended();
    }

    /** Keeps an idle link from being closed just now, and returns whether it is still up. */
    synchronized boolean use() {
        if (open.isEmpty()) {
            activeNs = System.nanoTime();
        }
        return end == null;
    }

    /** Ends the link if nothing has happened for too long, and returns whether it is still up. */
    synchronized boolean review() {
        if (end == null && System.nanoTime() - activeNs > patience.toNanos()) {
            end(new IOException(
                    "executor " + connection.peerName() + " has sent nothing for " + patience.toSeconds() + " s"));
        }
        return end == null;
    }

    @Override
    public @Nullable MemorySegment bufferFor(int size) {
        return buffers.lend(size);
    }

    @Override
    public void onMessage(Message chunk) throws IOException {
        try {
            activeNs = System.nanoTime();
            Fetch fetch = open.get(chunk.getInt(0));
            if (fetch != null) {
                fetch.take(chunk, buffers);
            } else if (end == null) {
                throw new IOException("executor " + connection.peerName() + " answered a request that is not open");
            }
        } finally {
            buffers.takeBack();
        }
    }

    private void end(Throwable cause) {
        if (end == null) {
            end = cause;
        }
        var _ = connection.closeAsync();
        open.values().forEach(fetch -> fetch.fail(cause));
    }
}
