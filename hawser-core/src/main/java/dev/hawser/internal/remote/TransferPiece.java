package dev.hawser.internal.remote;

import dev.hawser.Access;
import dev.hawser.HawserException;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.wire.ServiceRequests;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A range of one transfer that is sent as one request. Its batch reuses the object once the piece has finished. */
final class TransferPiece {
    final TransferBatch batch;
    boolean write;
    long key;

    /** Where the piece begins in the key's range. {@link #localOffset} is where it begins in {@link #local}. */
    long remoteOffset;

    long localOffset;
    long length;

    /** How many queue pairs have ended while this piece was in flight on them. */
    int repeats;

    /** The registration of just this piece's memory while it is posted, if the whole region's cannot be used. */
    @Nullable
    RegionRegistration range;

    private @Nullable RegionView local;

    TransferPiece(TransferBatch batch) {
        this.batch = batch;
    }

    TransferPiece cover(boolean isWrite, long remoteKey, RegionView region, long remoteAt, long localAt, long bytes) {
        write = isWrite;
        key = remoteKey;
        local = region;
        remoteOffset = remoteAt;
        localOffset = localAt;
        length = bytes;
        repeats = 0;
        return this;
    }

    RegionView local() {
        return Objects.requireNonNull(local);
    }

    static int flagsOf(Access access) {
        return switch (access) {
            case READ -> AccessFlags.REMOTE_READ;
            case WRITE -> AccessFlags.REMOTE_WRITE;
            case READ_WRITE -> AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE;
        };
    }

    /** Says whether a range of {@code size} bytes with these {@link AccessFlags} allows an access. */
    static ServiceRequests.Verdict judge(int flags, long size, boolean write, long offset, long length) {
        if ((flags & (write ? AccessFlags.REMOTE_WRITE : AccessFlags.REMOTE_READ)) == 0) {
            return ServiceRequests.Verdict.FORBIDDEN;
        }
        return offset >= 0 && length <= size && offset <= size - length
                ? ServiceRequests.Verdict.DONE
                : ServiceRequests.Verdict.OUT_OF_RANGE;
    }

    /**
     * Drops the pieces of failed batches from the head of a queue. Returns the first remaining piece without removing
     * it, or null.
     */
    static @Nullable TransferPiece firstOf(Deque<TransferPiece> queue) {
        while (!queue.isEmpty() && queue.getFirst().batch.hasFailed()) {
            queue.removeFirst();
        }
        return queue.peekFirst();
    }

    /**
     * Removes and returns the first piece of a queue. If that is longer than {@code maxBytes}, returns a new piece for
     * its start, and leaves the rest in the queue.
     */
    static TransferPiece takeFrom(Deque<TransferPiece> queue, int maxBytes) {
        TransferPiece rest = queue.getFirst();
        if (rest.length <= maxBytes) {
            return queue.removeFirst();
        }
        TransferPiece start = rest.batch
                .newPiece()
                .cover(rest.write, rest.key, rest.local(), rest.remoteOffset, rest.localOffset, maxBytes);
        rest.remoteOffset += maxBytes;
        rest.localOffset += maxBytes;
        rest.length -= maxBytes;
        return start;
    }

    MemorySegment memory() {
        return local().segment().asSlice(localOffset, length);
    }

    /** Returns the failure for a verdict other than DONE. */
    HawserException denial(String peer, ServiceRequests.Verdict verdict) {
        String access = "a " + (write ? "write" : "read") + " of " + length + " bytes at offset " + remoteOffset;
        String why = switch (verdict) {
            case UNKNOWN, DONE -> "the key was revoked or has expired, or is not for this connection";
            case OUT_OF_RANGE -> "that is outside the key's range";
            case FORBIDDEN -> "the key does not allow that";
            case FAULT -> "its memory there is gone, as when a mapped file is truncated";
            case NO_MEMORY -> "it has no memory for a buffer just now";
        };
        return verdict == ServiceRequests.Verdict.NO_MEMORY
                ? new HawserException.Limit(peer + " could not serve " + access + ": " + why, null)
                : new HawserException.Denied(peer + " denies " + access + ": " + why, null);
    }

    /** Returns the failure for a fault in this end's own memory. */
    HawserException localFault(InternalError fault) {
        return new HawserException.Closed(
                "the local region's memory is gone in the " + length + " bytes at offset " + localOffset
                        + ", as when a mapped file is truncated",
                fault);
    }
}
