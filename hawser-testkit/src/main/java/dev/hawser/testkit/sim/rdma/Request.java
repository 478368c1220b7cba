package dev.hawser.testkit.sim.rdma;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A work request, from staging until the device no longer accesses its memory. */
final class Request {
    /** A scatter entry. Its region is null if the key or the bounds are wrong. */
    record Entry(@Nullable SimRegion region, long offset, int length) {}

    enum Opcode {
        RECEIVE,
        SEND,
        READ,
        WRITE,
        BIND,
        INVALIDATE
    }

    final Opcode opcode;
    final long workId;
    final int flags;
    final List<Entry> entries = new ArrayList<>(2);
    int length;
    int psn;
    long remoteAddress;
    int remoteKey;
    SimWindow.@Nullable Binding binding;

    @Nullable
    SimWindow invalidated;
    /** Whether the device has finished with the request's memory. The request completes once all earlier ones have. */
    boolean done;
    /** The bytes of a SEND or a WRITE as they were when it was posted. */
    byte[] bytes = NOTHING;

    private static final byte[] NOTHING = {};
    private static final byte SCRIBBLE = (byte) 0xdb;
    private static final int GUARDED_BYTES = 256;

    Request(Opcode opcode, long workId, int flags) {
        this.opcode = opcode;
        this.workId = workId;
        this.flags = flags;
    }

    /** Returns whether the device carries it out by itself, so that nothing crosses the wire. */
    boolean isLocal() {
        return opcode == Opcode.BIND || opcode == Opcode.INVALIDATE;
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    void add(SimDomain domain, long address, int entryLength, int localKey) {
        SimRegion region = domain.find(localKey, address, entryLength);
        entries.add(new Entry(region, region == null ? 0 : address - region.address(), entryLength));
        length += entryLength;
    }

    /** Returns whether every entry lies in a region that is still registered. */
    boolean isMapped() {
        for (Entry entry : entries) {
            if (entry.region == null || !entry.region.isMapped()) {
                return false;
            }
        }
        return true;
    }

    /** Adds {@code change} to the count of outstanding requests in each region that this request uses. */
    void countInRegions(int change) {
        if (binding != null) {
            binding.region().countRequests(change);
        }
        for (Entry entry : entries) {
            if (entry.region != null) {
                entry.region.countRequests(change);
            }
        }
    }

    void snapshot() {
        bytes = new byte[length];
        int at = 0;
        for (Entry entry : entries) {
            MemorySegment.copy(memoryOf(entry), ValueLayout.JAVA_BYTE, entry.offset, bytes, at, entry.length);
            at += entry.length;
        }
    }

    boolean changedSinceSnapshot() {
        MemorySegment snapshot = MemorySegment.ofArray(bytes);
        long at = 0;
        for (Entry entry : entries) {
            long end = entry.offset + entry.length;
            if (MemorySegment.mismatch(memoryOf(entry), entry.offset, end, snapshot, at, at + entry.length) >= 0) {
                return true;
            }
            at += entry.length;
        }
        return false;
    }

    /**
     * Overwrites the destination of a mapped receive or READ with a pattern, since the device owns that memory from the
     * moment of posting.
     */
    void scribble() {
        target().fill(SCRIBBLE);
    }

    /** Fills the destination, and returns false if someone else has written there since it was scribbled on. */
    boolean place(byte[] arrived) {
        MemorySegment target = target();
        boolean untouched = true;
        for (int i = 0; i < Math.min(GUARDED_BYTES, length); i += Long.BYTES) {
            untouched &= target.get(ValueLayout.JAVA_BYTE, i) == SCRIBBLE;
        }
        MemorySegment.copy(arrived, 0, target, ValueLayout.JAVA_BYTE, 0, arrived.length);
        return untouched;
    }

    private MemorySegment target() {
        Entry entry = entries.getFirst();
        return memoryOf(entry).asSlice(entry.offset, entry.length);
    }

    private static MemorySegment memoryOf(Entry entry) {
        return Objects.requireNonNull(entry.region).memory;
    }
}
