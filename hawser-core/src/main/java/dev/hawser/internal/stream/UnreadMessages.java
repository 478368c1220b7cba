package dev.hawser.internal.stream;

import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A queue of messages on the heap that takes little more memory than their bytes, however small they are. Small
 * messages are packed into blocks. A large one has its own array, and only its header is in a block. Thread-safe.
 */
final class UnreadMessages {
    private static final int BLOCK = 4096;
    private static final int LARGEST_PACKED = 256;

    private static final class Block {
        final MemorySegment memory = MemorySegment.ofArray(new byte[BLOCK]);
        int read;
        int written;
    }

    private final StreamState stream;
    private Deque<Block> blocks = new ArrayDeque<>(0);
    private Deque<byte[]> large = new ArrayDeque<>(0);
    private volatile int count;

    UnreadMessages(StreamState stream) {
        this.stream = stream;
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** {@code whole}, unless null, begins with this message, and may be kept instead of a copy. Only a request has a deadline. */
    void add(MemorySegment memory, long at, int size, int tag, long deadlineNs, byte @Nullable [] whole) {
        byte[] own = size <= LARGEST_PACKED ? null : whole != null ? whole : OwnedMessage.copyOf(memory, at, size);
        int packed = own == null ? size : 0;
        int length = OwnedMessage.held(packed, tag);
        synchronized (this) {
            Block block = blocks.peekLast();
            if (block == null || block.written + length > BLOCK) {
                block = new Block();
                blocks.add(block);
            }
            if (own != null) {
                large.add(own);
            }
            block.memory.set(Bytes.LONG, block.written, Records.header(size, tag));
            MemorySegment.copy(memory, at, block.memory, block.written + Records.HEADER, packed);
            if (Records.trailer(tag) > 0) {
                block.memory.set(Bytes.LONG, block.written + Records.HEADER + packed, deadlineNs);
            }
            block.written += length;
            count = count + 1;
        }
    }

    /** Returns the size of the next message, or -1. The caller must hold this object's lock until it has polled. */
    synchronized int nextSize() {
        return count == 0 ? -1 : Records.size(blocks.getFirst().memory.get(Bytes.LONG, blocks.getFirst().read));
    }

    synchronized @Nullable OwnedMessage poll() {
        if (count == 0) {
            return null;
        }
        Block block = blocks.getFirst();
        long header = block.memory.get(Bytes.LONG, block.read);
        int size = Records.size(header);
        boolean packed = size <= LARGEST_PACKED;
        byte[] bytes = packed ? OwnedMessage.copyOf(block.memory, block.read + Records.HEADER, size) : large.getFirst();
        // Allocate before removing anything, so that running out of heap loses no message.
        OwnedMessage message = new OwnedMessage(stream, bytes, size, Records.tagOf(header));
        if (!packed) {
            large.removeFirst();
        }
        block.read += OwnedMessage.held(packed ? size : 0, message.tag);
        if (Records.trailer(message.tag) > 0) {
            message.deadlineNs = block.memory.get(Bytes.LONG, block.read - Long.BYTES);
        }
        if (block.read == block.written && blocks.size() > 1) {
            blocks.removeFirst();
        } else if (block.read == block.written) {
            block.read = 0;
            block.written = 0;
        }
        count = count - 1;
        return message;
    }

    /** Frees the storage of an empty queue. */
    synchronized void trim() {
        if (count == 0 && !blocks.isEmpty()) {
            blocks = new ArrayDeque<>(0);
            large = new ArrayDeque<>(0);
        }
    }
}
