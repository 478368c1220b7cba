package dev.hawser.spark;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.MessageHandler;
import dev.hawser.SendBuffer;
import dev.hawser.Transport;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers requests, by reading the shuffle files into send buffers. It holds one file for each request under way, and nothing between requests. */
final class BlockServer {
    /** Finds a block in this executor's shuffle files. */
    interface Index {
        FileSegmentManagedBuffer find(ShuffleBlockBatchId block) throws IOException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);

    static final int CHUNK = 256 << 10;

    /** It fits one frame and one packet, so the peer has nothing to join. */
    private static final int TCP_CHUNK = 65_000;

    private final Index index;

    BlockServer(Index index) {
        this.index = index;
    }

    /** Each connection has a thread of its own, so a peer that does not read holds up no other. */
    void serve(Connection connection) {
        connection.onMessage(MessageHandler.onThreads(1, message -> {
            try (Answer answer = new Answer(connection, Request.from(message))) {
                answer.send();
            } catch (HawserException e) {
                // The peer must not wait for the rest.
                connection.abort();
                LOG.debug("An answer to executor {} was cut short", connection.peerName(), e);
            }
        }));
    }

    private final class Answer implements Closeable {
        private final Connection connection;
        private final Request request;
        private final List<@Nullable FileSegmentManagedBuffer> segments = new ArrayList<>();

        /** The block that is being sent. */
        private int next;

        private int sentOfNext;
        private @Nullable FileChannel file;

        /** At least what the remaining blocks take, with one header each. */
        private long left;

        Answer(Connection connection, Request request) {
            this.connection = connection;
            this.request = request;
        }

        void send() throws IOException, InterruptedException {
            for (ShuffleBlockBatchId block : request.blocks()) {
                FileSegmentManagedBuffer segment = find(block);
                segments.add(segment);
                left += Request.PIECE_HEADER + (segment == null ? 0L : request.lengthOf(segment.size()));
            }
            int most = Math.min(
                    connection.transport().kind() == Transport.Kind.TCP ? TCP_CHUNK : CHUNK,
                    connection.maxMessageSize());
            while (next < segments.size()) {
                try (SendBuffer chunk = connection.acquire((int) Math.min(most, Request.CHUNK_HEADER + left))) {
                    chunk.putInt(0, request.id());
                    int used = Request.CHUNK_HEADER;
                    while (next < segments.size() && used + Request.PIECE_HEADER <= chunk.size()) {
                        used += Request.PIECE_HEADER + putPiece(chunk, used);
                    }
                    chunk.send(used);
                }
            }
        }

        private @Nullable FileSegmentManagedBuffer find(ShuffleBlockBatchId block) {
            try {
                return block.startReduceId() >= 0 && block.endReduceId() > block.startReduceId()
                        ? index.find(block)
                        : null;
            } catch (IOException e) {
                LOG.debug("{} is not here", block, e);
                return null;
            }
        }

        /** Returns the piece's length. */
        private int putPiece(SendBuffer chunk, int at) throws IOException {
            FileSegmentManagedBuffer segment = segments.get(next);
            long size = Request.MISSING;
            int length = 0;
            if (segment != null) {
                int bytesAt = at + Request.PIECE_HEADER;
                int wanted = Math.min(request.lengthOf(segment.size()) - sentOfNext, chunk.size() - bytesAt);
                try {
                    read(
                            segment,
                            request.offset() + sentOfNext,
                            chunk.segment().asSlice(bytesAt, wanted).asByteBuffer());
                    size = segment.size();
                    length = wanted;
                } catch (IOException e) {
                    LOG.debug("{} cannot be read", segment, e);
                }
            }
            chunk.putLong(at, size);
            chunk.putInt(at + Long.BYTES, length);
            left -= length;
            sentOfNext += length;
            if (size == Request.MISSING || sentOfNext == request.lengthOf(size)) {
                left -= Request.PIECE_HEADER;
                sentOfNext = 0;
                next++;
                close();
            }
            return length;
        }

        private void read(FileSegmentManagedBuffer segment, long from, ByteBuffer into) throws IOException {
            if (file == null) {
                file = FileChannel.open(segment.getFile().toPath());
            }
            while (into.hasRemaining()) {
                if (file.read(into, segment.getOffset() + from + into.position()) < 0) {
                    throw new EOFException("the file is shorter than its index says");
                }
            }
        }

        @Override
        public void close() throws IOException {
            if (file != null) {
                file.close();
                file = null;
            }
        }
    }
}
