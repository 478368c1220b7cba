package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.wire.Frames;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Sends one frame at a time as PART frames, as credits come: a frame that does not fit its credit, or is not pinned. */
final class Splitter {
    private final RdmaPath path;
    private final Device device;
    private final QueuePair queuePair;

    /** Reserved for the path's life, so that it makes progress even when nothing more can be pinned. */
    private @Nullable Chunk bounce;

    private @Nullable Chunk head;
    private @Nullable Chunk body;
    private int headOffset;
    private int headLength;
    private int bodyOffset;
    private int length;
    private int sent;

    Splitter(RdmaPath path, Device device, QueuePair queuePair) {
        this.path = path;
        this.device = device;
        this.queuePair = queuePair;
    }

    void open() throws FabricException {
        bounce = queuePair.reserveBuffer();
    }

    boolean isActive() {
        return head != null;
    }

    /** Takes a frame as {@link Path#send} does, and sends what it can. */
    void begin(Chunk head, int headOffset, int headLength, @Nullable Chunk body, int bodyOffset, int bodyLength) {
        head.retain();
        if (body != null) {
            body.retain();
        }
        this.head = head;
        this.headOffset = headOffset;
        this.headLength = headLength;
        this.body = body;
        this.bodyOffset = bodyOffset;
        length = headLength + bodyLength;
        sent = 0;
        sendParts();
    }

    void sendParts() {
        while (head != null && path.canSend()) {
            int wanted = Math.min(path.nextCreditBytes(), Frames.HEADER + length - sent);
            Mapping bodyPin = body != null && body.isBorrowed() ? device.pin(body) : null;
            int staged = bodyPin != null ? stageInPlace(head, bodyPin, wanted) : stageCopy(head, wanted);
            if (staged == 0) {
                return;
            }
            sent += staged - Frames.HEADER;
            if (sent == length) {
                clear();
            }
        }
    }

    void clear() {
        if (head != null) {
            head.release();
            head = null;
        }
        if (body != null) {
            body.release();
            body = null;
        }
    }

    /** The head of a frame with a borrowed body is only its headers, which fit in a slot. */
    private int stageInPlace(Chunk headers, Mapping bodyPin, int partLength) {
        Chunk slots = path.slots();
        int at = queuePair.nextSlot() * QueuePair.SLOT_BYTES;
        int headSent = Math.min(sent, headLength);
        int inSlot = Frames.HEADER + headLength - headSent;
        Frames.writeHeader(slots.memory(), at, Frames.PART, 0, 0, partLength);
        MemorySegment.copy(
                headers.memory(), headOffset + headSent, slots.memory(), at + Frames.HEADER, inSlot - Frames.HEADER);
        path.stage(slots.memory(), at, partLength, true);
        queuePair.stageBytes(slots, Objects.requireNonNull(device.pin(slots)), at, inSlot);
        queuePair.stageBytes(Objects.requireNonNull(body), bodyPin, bodyOffset + sent - headSent, partLength - inSlot);
        return partLength;
    }

    /** Returns the part's length, or 0 if there is no buffer for it now. */
    private int stageCopy(Chunk first, int wanted) {
        Chunk spare = device.spareBuffer(wanted > Pool.SMALL ? Pool.LARGE : Pool.SMALL);
        Chunk part = spare != null ? spare : Objects.requireNonNull(bounce);
        if (part.isShared()) {
            return 0;
        }
        int partLength = Math.min(wanted, part.capacity());
        Frames.writeHeader(part.memory(), 0, Frames.PART, 0, 0, partLength);
        Gather.copy(
                first.memory(),
                headOffset,
                headLength,
                body == null ? null : body.memory(),
                bodyOffset,
                sent,
                part.memory(),
                Frames.HEADER,
                partLength - Frames.HEADER);
        path.stageOwn(part, 0, partLength, spare == null);
        if (spare != null) {
            spare.release();
        }
        return partLength;
    }
}
