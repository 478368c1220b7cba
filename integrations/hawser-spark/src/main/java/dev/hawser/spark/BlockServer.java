package dev.hawser.spark;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.MessageHandler;
import dev.hawser.SendBuffer;
import dev.hawser.Transport;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers requests from the shuffle files. Small blocks are read into send buffers, and on TCP large ones go straight from their files. */
final class BlockServer {
    /** Finds a block in this executor's shuffle files. */
    interface Index {
        FileSegmentManagedBuffer find(ShuffleBlockBatchId block) throws IOException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);

    static final int CHUNK = 256 << 10;

    /** From this size on, a block goes to a socket straight from its file, in chunks of its own. */
    private static final int LARGE = 96 << 10;

    private static final int LARGE_CHUNK = 1 << 20;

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

        private final boolean onSocket;

        Answer(Connection connection, Request request) {
            this.connection = connection;
            this.request = request;
            onSocket = connection.transport().kind() == Transport.Kind.TCP;
        }

        void send() throws IOException, InterruptedException {
            for (ShuffleBlockBatchId block : request.blocks()) {
                segments.add(find(block));
            }
            int most = Math.min(CHUNK, connection.maxMessageSize());
            while (next < segments.size()) {
                if (!goesAlone(next) || !sendInPlace()) {
                    sendPacked(most);
                }
            }
        }

        private int unsent(int block) {
            FileSegmentManagedBuffer segment = segments.get(block);
            return segment == null ? 0 : request.lengthOf(segment.size()) - (block == next ? sentOfNext : 0);
        }

        private boolean goesAlone(int block) {
            return onSocket && unsent(block) >= LARGE;
        }

        /** Sends a chunk of one piece, and returns false if the file cannot be read. */
        private boolean sendInPlace() throws IOException, InterruptedException {
            FileSegmentManagedBuffer segment = Objects.requireNonNull(segments.get(next));
            ByteBuffer head = ByteBuffer.allocate(Request.CHUNK_HEADER + Request.PIECE_HEADER)
                    .order(ByteOrder.LITTLE_ENDIAN);
            int rest = unsent(next);
            int most = Math.min(LARGE_CHUNK, connection.maxMessageSize()) - head.capacity();
            // Pieces of one size leave no short one at the end.
            int length = Math.ceilDiv(rest, Math.ceilDiv(rest, most));
            head.putInt(request.id()).putLong(segment.size()).putInt(length);
            try {
                var _ = connection.sendFileInPlace(
                        MemorySegment.ofArray(head.array()),
                        segment.getFile().toPath(),
                        segment.getOffset() + request.offset() + sentOfNext,
                        length);
            } catch (HawserException e) {
                throw e;
            } catch (IOException e) {
                LOG.debug("{} cannot be read", segment, e);
                segments.set(next, null);
                return false;
            }
            advance(segment.size(), length);
            return true;
        }

        /** Sends a chunk of as many pieces as fit, up to the next large block. */
        private void sendPacked(int most) throws IOException, InterruptedException {
            long size = Request.CHUNK_HEADER;
            for (int block = next; block < segments.size() && size < most && !goesAlone(block); block++) {
                size += Request.PIECE_HEADER + (long) unsent(block);
            }
            try (SendBuffer chunk = connection.acquire((int) Math.min(most, size))) {
                chunk.putInt(0, request.id());
                int used = Request.CHUNK_HEADER;
                while (next < segments.size() && used + Request.PIECE_HEADER <= chunk.size() && !goesAlone(next)) {
                    used += Request.PIECE_HEADER + putPiece(chunk, used);
                }
                chunk.send(used);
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
                int wanted = Math.min(unsent(next), chunk.size() - bytesAt);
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
            advance(size, length);
            return length;
        }

        private void advance(long size, int length) throws IOException {
            sentOfNext += length;
            if (size == Request.MISSING || sentOfNext == request.lengthOf(size)) {
                sentOfNext = 0;
                next++;
                close();
            }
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
