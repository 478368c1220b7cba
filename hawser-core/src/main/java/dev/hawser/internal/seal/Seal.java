package dev.hawser.internal.seal;

import dev.hawser.internal.fabric.Aead;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;

/**
 * Seals and opens the frames of one path. Runs on the loop.
 *
 * <p>A path keeps its frames in order and loses none, so both ends count them, and the count is never sent. A frame that is altered, repeated, dropped, reordered or taken from elsewhere therefore fails to open, and so does every later one.
 */
public final class Seal {
    public static final int TAG = Aead.TAG_BYTES;

    /** What a frame counts for beyond its bytes, so that short frames renew the key too. */
    private static final int FRAME_WEIGHT = 4096;

    /** The arrays that all of a loop's paths of one transport share. Each has room for any frame. */
    public static final class Buffers {
        private final byte[] draft = new byte[Frames.MAX_LENGTH];
        private final byte[] sealed = new byte[Frames.MAX_LENGTH];
        private final byte[] opened = new byte[Frames.MAX_LENGTH];
        private final MemorySegment draftMemory = MemorySegment.ofArray(draft);
        private final MemorySegment openedMemory = MemorySegment.ofArray(opened);
    }

    /** One direction's key and count. As in RFC 8446, section 5.3, the nonce is the count, XORed with a secret value. */
    private static final class Direction {
        final Aead aead;
        final ByteBuffer nonce = ByteBuffer.allocate(Aead.NONCE_BYTES);
        private final long bytesPerKey;
        private Keys epoch;
        private SecretKey key;
        private long mask;
        private long count;
        private long used;

        Direction(Aead aead, Keys first) {
            this.aead = aead;
            this.bytesPerKey = aead.bytesPerKey();
            this.epoch = first;
            this.key = beginEpoch();
        }

        /** Sets the nonce for a frame of {@code length} bytes, and returns its key. */
        SecretKey next(int length) {
            if (used >= bytesPerKey) {
                epoch = epoch.derive("next", new byte[0]);
                key = beginEpoch();
            }
            used += length + FRAME_WEIGHT;
            nonce.putLong(Integer.BYTES, mask ^ count++);
            return key;
        }

        private SecretKey beginEpoch() {
            SecretKey fresh = new SecretKeySpec(epoch.expand("key", new byte[0], Keys.BYTES), "AES");
            mask = nonce.put(0, epoch.expand("nonce", new byte[0], Aead.NONCE_BYTES))
                    .getLong(Integer.BYTES);
            count = 0;
            used = 0;
            return fresh;
        }
    }

    private final Buffers buffers;
    private final Direction out;
    private final Direction in;

    /** Set while a frame is being sealed or opened, and so for good once that has failed. */
    private boolean sealBroken;

    private boolean openBroken;

    public Seal(Fabric fabric, Buffers buffers, Keys path, boolean client) {
        this.buffers = buffers;
        try {
            this.out = new Direction(fabric.newAead(), path.derive(client ? "client" : "server", new byte[0]));
            this.in = new Direction(fabric.newAead(), path.derive(client ? "server" : "client", new byte[0]));
        } catch (GeneralSecurityException e) {
            throw Keys.missing(e);
        }
    }

    /** Returns the memory at whose start the next frame is to be written. */
    public MemorySegment draft() {
        return buffers.draftMemory;
    }

    /** Seals the first {@code length} bytes of the draft into {@code to}, and returns their length there. */
    public int seal(int length, MemorySegment to, long at) {
        if (sealBroken) {
            throw new IllegalStateException("an earlier frame could not be sealed");
        }
        sealBroken = true;
        try {
            out.aead.seal(out.next(length), out.nonce.array(), buffers.draft, length, buffers.sealed);
        } catch (GeneralSecurityException e) {
            throw Keys.missing(e);
        }
        MemorySegment.copy(buffers.sealed, 0, to, ValueLayout.JAVA_BYTE, at, length + TAG);
        sealBroken = false;
        return length + TAG;
    }

    /**
     * Returns memory that begins with the frame, which is {@link #TAG} bytes shorter than {@code length}. No device can write there, and it is valid until this loop opens the next frame.
     */
    public MemorySegment open(MemorySegment from, long at, int length) throws Violation {
        boolean broken = openBroken || length < Frames.HEADER + TAG || length > Frames.MAX_LENGTH;
        openBroken = true;
        if (broken) {
            throw forged();
        }
        MemorySegment.copy(from, ValueLayout.JAVA_BYTE, at, buffers.sealed, 0, length);
        try {
            in.aead.open(in.next(length - TAG), in.nonce.array(), buffers.sealed, length, buffers.opened);
        } catch (GeneralSecurityException _) {
            throw forged();
        }
        openBroken = false;
        return buffers.openedMemory;
    }

    /** Refuses something that is no sealed frame, and all that follows it. */
    public Violation refuse() {
        openBroken = true;
        return forged();
    }

    private static Violation forged() {
        return new Violation(
                "a frame failed its authentication, so something on the way has altered, dropped or added it");
    }
}
