package dev.hawser.internal.remote;

import dev.hawser.Access;
import dev.hawser.HawserException;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.memory.Registration;
import dev.hawser.internal.wire.Service;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** A range of one transfer that goes as one request. */
final class Piece {
    final Job job;
    final boolean write;
    final long key;
    final RegionView local;

    /** Where it begins in the key's range, and in {@link #local}. */
    long remoteOffset;

    long localOffset;
    long length;

    /** How many queue pairs have ended under it. */
    int repeats;

    /** On iWARP, the registration that lets a READ's response into just this range. */
    @Nullable
    Registration sink;

    Piece(Job job, boolean write, long key, RegionView local, long remoteOffset, long localOffset, long length) {
        this.job = job;
        this.write = write;
        this.key = key;
        this.local = local;
        this.remoteOffset = remoteOffset;
        this.localOffset = localOffset;
        this.length = length;
    }

    static int flagsOf(Access access) {
        return switch (access) {
            case READ -> AccessFlags.REMOTE_READ;
            case WRITE -> AccessFlags.REMOTE_WRITE;
            case READ_WRITE -> AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE;
        };
    }

    /** Says whether a range of {@code size} bytes with these {@link AccessFlags} allows an access. */
    static Service.Verdict judge(int flags, long size, boolean write, long offset, long length) {
        if ((flags & (write ? AccessFlags.REMOTE_WRITE : AccessFlags.REMOTE_READ)) == 0) {
            return Service.Verdict.FORBIDDEN;
        }
        return offset >= 0 && length <= size && offset <= size - length
                ? Service.Verdict.DONE
                : Service.Verdict.OUT_OF_RANGE;
    }

    /** Returns the oldest piece of a queue that still matters, and leaves it there. */
    static @Nullable Piece firstOf(Deque<Piece> queue) {
        while (!queue.isEmpty() && queue.getFirst().job.hasFailed()) {
            queue.removeFirst();
        }
        return queue.peekFirst();
    }

    /** Takes the first piece out of a queue, or just the start of it if it is longer than {@code most}. */
    static Piece takeFrom(Deque<Piece> queue, int most) {
        Piece rest = queue.getFirst();
        if (rest.length <= most) {
            return queue.removeFirst();
        }
        Piece start = new Piece(rest.job, rest.write, rest.key, rest.local, rest.remoteOffset, rest.localOffset, most);
        rest.remoteOffset += most;
        rest.localOffset += most;
        rest.length -= most;
        return start;
    }

    MemorySegment memory() {
        return local.segment().asSlice(localOffset, length);
    }

    HawserException denial(String peer, Service.Verdict verdict) {
        String why = switch (verdict) {
            case UNKNOWN, DONE -> "the key was revoked or has expired, or is not for this connection";
            case OUT_OF_RANGE -> "that is outside the key's range";
            case FORBIDDEN -> "the key does not allow that";
        };
        return new HawserException.Denied(
                peer + " denies a " + (write ? "write" : "read") + " of " + length + " bytes at offset " + remoteOffset
                        + ": " + why,
                null);
    }
}
