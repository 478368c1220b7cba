package dev.hawser.examples.cache;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Holds a fixed number of blocks, and evicts the oldest. A client asks once for a block, and gets a lease and a key;
 * its reads then cost this end nothing. Evicting a block revokes its leases first, so no client can see a slot's next
 * block through an old key.
 */
public final class BlockCache implements AutoCloseable {
    public static final int BLOCK_BYTES = 64 * 1024;

    /** A block, and the leases of those who may read it. */
    private record Entry(Region slot, Set<Lease> readers) {}

    private final Node node;
    private final Duration readerTimeToLive;
    private final Region memory;
    private final Listener listener;
    private final Map<Long, Entry> blocks = new ConcurrentHashMap<>();

    // Guarded by this, which no loop takes.
    private final Deque<Long> oldestFirst = new ArrayDeque<>();
    private final Deque<Region> free = new ArrayDeque<>();

    public BlockCache(Node node, String address, int capacity, Duration readerTimeToLive) throws HawserException {
        this.node = node;
        this.readerTimeToLive = readerTimeToLive;
        this.memory = node.allocate((long) capacity * BLOCK_BYTES);
        for (long at = 0; at < memory.size(); at += BLOCK_BYTES) {
            free.add(memory.slice(at, BLOCK_BYTES));
        }
        try {
            this.listener = node.listen(address);
        } catch (HawserException | RuntimeException e) {
            memory.close();
            throw e;
        }
        listener.onAccept(client -> client.onMessage(request -> request.reply(lend(client, request.getLong(0)))));
    }

    public int port() {
        return listener.address().getPort();
    }

    /** Stores a block, in place of any earlier one with its number. */
    public synchronized void put(long number, MemorySegment content) throws HawserException {
        if (blocks.containsKey(number) || free.isEmpty()) {
            evict(blocks.containsKey(number) ? number : oldestFirst.element());
        }
        Region slot = free.element();
        slot.segment().fill((byte) 0).copyFrom(content);
        blocks.put(number, new Entry(free.remove(), ConcurrentHashMap.newKeySet()));
        oldestFirst.add(number);
    }

    @Override
    public synchronized void close() throws HawserException {
        listener.close();
        List.copyOf(oldestFirst).forEach(this::evict);
        memory.close();
    }

    private void evict(long number) {
        oldestFirst.remove(number);
        Entry entry = Objects.requireNonNull(blocks.remove(number));
        entry.readers().forEach(Lease::revoke);
        free.add(entry.slot());
    }

    /** Returns a lease's id and a key, or nothing for a miss. */
    private byte[] lend(Connection client, long number) throws HawserException {
        Lease reader = node.grant(readerTimeToLive);
        reader.tieTo(client);
        // Atomic with the removal in evict, which therefore sees every reader.
        Entry entry = blocks.computeIfPresent(number, (_, present) -> {
            present.readers().add(reader);
            return present;
        });
        if (entry != null) {
            var _ = reader.ended().thenRun(() -> entry.readers().remove(reader));
            try {
                RemoteKey key = reader.expose(client, entry.slot(), Access.READ).key();
                return ByteBuffer.allocate(Long.BYTES + RemoteKey.BYTES)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong(reader.id())
                        .put(key.toBytes())
                        .array();
            } catch (HawserException.Closed _) {
                // The block is being evicted, which is a miss.
            }
        }
        var _ = reader.revokeAsync();
        return new byte[0];
    }
}
