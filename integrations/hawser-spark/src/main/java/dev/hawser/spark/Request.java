package dev.hawser.spark;

import dev.hawser.Message;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;

/**
 * Asks for the same range of each of some blocks. The answer is a series of <i>chunks</i>, each a message that has the request's id and then <i>pieces</i>. Numbers are little-endian.
 *
 * <pre>
 * request  id (4), offset (8), limit (4), and for each block: shuffle (4), map (8), start (4), end (4)
 * chunk    id (4), and for each piece: its block's size (8), its own length (4), its bytes
 * </pre>
 *
 * <p>Pieces come in the order of the blocks. A size of {@link #MISSING} ends a block that cannot be read. A block is cut only at the end of a chunk of at least {@link #MIN_FULL_CHUNK} bytes, which bounds the number of its pieces.
 */
record Request(int id, long offset, int limit, List<ShuffleBlockBatchId> blocks) {
    static final int MAX_BLOCKS = 256;
    static final int CHUNK_HEADER = 4;
    static final int PIECE_HEADER = 12;
    static final int MIN_FULL_CHUNK = 1024;
    static final long MISSING = -1;

    /** As a limit: all of each block, which fails if it is larger. */
    static final int WHOLE = Integer.MAX_VALUE;

    private static final int HEADER = 16;
    private static final int PER_BLOCK = 20;

    /** Returns null for the name of anything but a map task's output, such as a chunk of a merged shuffle. */
    static @Nullable ShuffleBlockBatchId blockNamed(String name) {
        String[] parts = name.split("_", -1);
        if (!parts[0].equals("shuffle") || parts.length < 4 || parts.length > 5) {
            return null;
        }
        int start = Integer.parseInt(parts[3]);
        return new ShuffleBlockBatchId(
                Integer.parseInt(parts[1]),
                Long.parseLong(parts[2]),
                start,
                parts.length == 5 ? Integer.parseInt(parts[4]) : start + 1);
    }

    /** @throws IOException if the message is not a request */
    static Request from(Message message) throws IOException {
        int size = message.size();
        if (size <= HEADER
                || size > HEADER + MAX_BLOCKS * PER_BLOCK
                || (size - HEADER) % PER_BLOCK != 0
                || message.getLong(4) < 0
                || message.getInt(12) <= 0) {
            throw new IOException("a message of " + size + " bytes is no request for shuffle blocks");
        }
        List<ShuffleBlockBatchId> blocks = new ArrayList<>();
        for (int at = HEADER; at < size; at += PER_BLOCK) {
            blocks.add(new ShuffleBlockBatchId(
                    message.getInt(at), message.getLong(at + 4), message.getInt(at + 12), message.getInt(at + 16)));
        }
        return new Request(message.getInt(0), message.getLong(4), message.getInt(12), blocks);
    }

    ByteBuffer toBytes() {
        ByteBuffer bytes =
                ByteBuffer.allocate(HEADER + blocks.size() * PER_BLOCK).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putInt(id).putLong(offset).putInt(limit);
        blocks.forEach(block -> bytes.putInt(block.shuffleId())
                .putLong(block.mapId())
                .putInt(block.startReduceId())
                .putInt(block.endReduceId()));
        return bytes.flip();
    }

    /** Returns how many bytes this asks of a block of that size. */
    int lengthOf(long size) {
        return Math.clamp(size - offset, 0, limit);
    }
}
