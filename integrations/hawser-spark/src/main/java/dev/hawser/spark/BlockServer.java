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
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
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

    /** A chunk that holds a part of one block. */
    private record LonePiece(MemorySegment head, Path file, long position, int length, long blockSize) {}

    private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);

    static final int CHUNK = 256 << 10;

    /** From this size on, a block goes to a socket straight from its file, in chunks of its own. */
    private static final int LARGE = 96 << 10;

    private static final int LARGE_CHUNK = 1 << 20;

    /** A shorter run of large blocks does not repay handing it to the loop and back. */
    private static final int WORTH_A_SHIFT = 2 << 20;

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
            if (largeBytesAhead() >= WORTH_A_SHIFT) {
                LoopShift.run(connection, this::sendCached);
            }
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

        /** Returns the bytes up to the next block that does not go alone. */
        private long largeBytesAhead() {
            return IntStream.range(next, segments.size())
                    .takeWhile(this::goesAlone)
                    .mapToLong(this::unsent)
                    .sum();
        }

        /** Runs on the loop, and leaves to the thread all that would wait for the disk. */
        private boolean sendCached() throws HawserException {
            while (next < segments.size() && goesAlone(next)) {
                LonePiece piece = nextPiece();
                if (!connection.trySendFileInPlace(piece.head, piece.file, piece.position, piece.length)) {
                    try (SendBuffer room = connection.tryAcquire(piece.length)) {
                        return room == null;
                    }
                }
                var _ = advance(piece.blockSize, piece.length);
            }
            return false;
        }

        /** Sends a chunk of one piece, and returns false if the file cannot be read. */
        private boolean sendInPlace() throws IOException, InterruptedException {
            LonePiece piece = nextPiece();
            try {
                var _ = connection.sendFileInPlace(piece.head, piece.file, piece.position, piece.length);
            } catch (HawserException e) {
                throw e;
            } catch (IOException e) {
                LOG.debug("{} cannot be read", piece.file, e);
                segments.set(next, null);
                return false;
            }
            if (advance(piece.blockSize, piece.length)) {
                close();
            }
            return true;
        }

        private LonePiece nextPiece() {
            FileSegmentManagedBuffer segment = Objects.requireNonNull(segments.get(next));
            ByteBuffer head = ByteBuffer.allocate(Request.CHUNK_HEADER + Request.PIECE_HEADER)
                    .order(ByteOrder.LITTLE_ENDIAN);
            int rest = unsent(next);
            int most = Math.min(LARGE_CHUNK, connection.maxMessageSize()) - head.capacity();
            // Pieces of one size leave no short one at the end.
            int length = Math.ceilDiv(rest, Math.ceilDiv(rest, most));
            head.putInt(request.id()).putLong(segment.size()).putInt(length);
            return new LonePiece(
                    MemorySegment.ofArray(head.array()),
                    segment.getFile().toPath(),
                    segment.getOffset() + request.offset() + sentOfNext,
                    length,
                    segment.size());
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
            if (advance(size, length)) {
                close();
            }
            return length;
        }

        /** Returns whether that was the end of its block. */
        private boolean advance(long size, int length) {
            sentOfNext += length;
            boolean whole = size == Request.MISSING || sentOfNext == request.lengthOf(size);
            if (whole) {
                sentOfNext = 0;
                next++;
            }
            return whole;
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
