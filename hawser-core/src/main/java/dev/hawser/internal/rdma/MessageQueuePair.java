package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import java.util.Objects;

/**
 * The queue pair of an RDMA path. Each send has a slot of pinned memory for its frame's envelope, or for the whole of a
 * short frame. A completed receive keeps its buffer, and is posted again unchanged.
 */
public final class MessageQueuePair extends TwoSidedQueuePair {
    /** The callbacks to the path that owns the queue pair. */
    public interface Events extends QueuePair.Events {
        /** A SEND arrived. The buffer is valid during the call, which must not throw. */
        void onReceive(Chunk buffer, int length);

        /** A SEND arrived in a receive from {@link #stagePlacedReceive}. The call must not throw. */
        void onPlaced(int length);
    }

    /** The size of each send's slot in the buffer from {@link #reserveHome}. */
    public static final int SLOT_BYTES = 128;

    /** The first half of that buffer holds the slots. */
    public static final int HOME_BYTES = 8192;

    /** The most requests whose ring fits 8 KiB on every device. */
    private static final int DEPTH = 25;

    /**
     * At least one in this many sends is signalled, because some devices free the send queue entry of an unsignalled
     * send only when a later completion is polled.
     */
    private static final int SIGNAL_EVERY = 16;

    /** A long frame counts as this many, so that the queue stays nearly full while such frames fill the link. */
    private static final int LONG_FRAME_WEIGHT = 6;

    private static final int PLACED = 1;

    /**
     * On iWARP, sends of at least this size are signalled. siw copies a signalled send, but hands a large unsignalled
     * one to TCP by reference, and a later completion does not mean that TCP has read it. Reusing the buffer would then
     * change the bytes on the wire.
     */
    private static final int SIW_ZERO_COPY_BYTES = 4096;

    private final Events events;
    private long receiveId;
    private long slotsAddress;
    private int slotsKey;
    private int unsignalled;

    public MessageQueuePair(LocalPort local, Options options, int psn, Events events) {
        super(
                local,
                DEPTH,
                new Addressing(local, options, psn, options.get(Option.RECEIVE_DEPTH), null, RNR_RETRIES),
                events);
        this.events = events;
    }

    @Override
    public void open() throws FabricException {
        super.open();
        receiveId = workIdBase() | WorkRing.RECEIVE;
    }

    /** Reserves all the pinned memory that an idle path needs: a slot for each send, and room for tiny receives. */
    public Chunk reserveHome() throws FabricException {
        Chunk slots = keep(device.takeHome(HOME_BYTES));
        Mapping pin = Objects.requireNonNull(device.pin(slots));
        slotsAddress = slots.address(pin, 0);
        slotsKey = pin.key();
        return slots;
    }

    /** Stages the {@code count} receives that completed longest ago, with the same buffers as before. */
    public void stageReceivesAgain(int count) {
        handle().stageReceivesAgain(count);
        receives.addAgain(count);
        noteReceivesStaged();
    }

    /** Stages a receive for a part of a large message. Its buffer is released as soon as it has completed. */
    public void stagePlacedReceive(Chunk buffer, int offset, int length) {
        stageReceive(receiveId | PLACED, buffer, offset, length);
    }

    /** Releases the buffers that the next {@code count} receives would have had again. */
    public void releaseNextReceives(int count) {
        receives.releaseNext(count);
    }

    /** Returns whether every receive's buffer has this size. */
    public boolean receivesAreAll(int bytes) {
        return receives.areAll(bytes);
    }

    /** Returns the byte offset of the next send's slot. No request in flight uses that slot. */
    public int nextSlotOffset() {
        return sends.nextSlot() * SLOT_BYTES;
    }

    /**
     * Stages a SEND of the first {@code length} bytes of the next slot.
     *
     * @param signalled whether the completion is needed promptly, to get a buffer back
     */
    public void stageSlot(int length, boolean signalled) {
        long address = slotsAddress + nextSlotOffset();
        QueuePairHandle queue = handle();
        queue.stageSend(claimWorkId(), signalFlag(signalled) | inlineFlag(length));
        queue.stageEntry(address, length, slotsKey);
    }

    /**
     * Like {@link #stageSlot(int, boolean)}, with a range of a pinned buffer after the slot's bytes. The send is never
     * inline, since older irdma drivers would drop that range.
     */
    public void stageSlot(int length, Chunk body, Mapping pin, int offset, int bodyLength, boolean signalled) {
        long address = slotsAddress + nextSlotOffset();
        unsignalled += bodyLength > Pool.SMALL ? LONG_FRAME_WEIGHT - 1 : 0;
        handle().stageSend(
                        claimWorkId(),
                        signalFlag(signalled || (isIwarp() && length + bodyLength >= SIW_ZERO_COPY_BYTES)));
        handle().stageEntry(address, length, slotsKey);
        handle().stageEntry(body.address(pin, offset), bodyLength, pin.key());
        sends.hold(body);
    }

    /** Like {@link #stageSlot(int, boolean)} followed by {@link #postOrFail}. No other send may be staged. */
    public void postSlot(int length) {
        long address = slotsAddress + nextSlotOffset();
        int flags = signalFlag(false) | inlineFlag(length);
        try {
            postReceives();
            handle().postSend(workIdBase() | sends.add(), flags, address, length, slotsKey);
        } catch (FabricException e) {
            failPost(e);
        }
    }

    /** Passes a successful receive straight to the path. Every other completion takes the general route. */
    @Override
    void completed(CompletionQueue queue, int index, long workId) {
        if (workId == receiveId
                && isOpen()
                && queue.status(index) == WorkStatus.SUCCESS
                && receives.outstanding() > 0) {
            events.onReceive(receives.completed(), queue.byteLength(index));
        } else if (workId == (receiveId | PLACED) && isOpen() && queue.status(index) == WorkStatus.SUCCESS) {
            receives.takeCompleted().release();
            events.onPlaced(queue.byteLength(index));
        } else {
            super.completed(queue, index, workId);
        }
    }

    /** Called only for a receive that failed, or that completed after the queue pair began to close. */
    @Override
    void receiveCompleted(int length, boolean report) {
        if (receives.outstanding() > 0) {
            var _ = receives.completed();
        }
    }

    @Override
    PinBudget.Need need() {
        return PinBudget.Need.NEW_PATH;
    }

    private int signalFlag(boolean wanted) {
        if (!wanted && ++unsignalled < SIGNAL_EVERY) {
            return 0;
        }
        unsignalled = 0;
        return QueuePairHandle.SIGNALLED;
    }
}
