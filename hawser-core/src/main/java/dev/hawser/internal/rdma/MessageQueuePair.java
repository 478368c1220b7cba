package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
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
    }

    /** The size of each send's slot in the buffer from {@link #reserveSlots}. */
    public static final int SLOT_BYTES = 128;

    /**
     * At least one in this many sends is signalled, because some devices free the send queue entry of an unsignalled
     * send only when a later completion is polled.
     */
    private static final int SIGNAL_EVERY = SEND_DEPTH / 2;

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
                SEND_DEPTH,
                new Addressing(local, options, psn, options.get(Option.RECEIVE_DEPTH), null, RNR_RETRIES),
                events);
        this.events = events;
    }

    @Override
    public void open() throws FabricException {
        super.open();
        receiveId = workIdBase() | WorkRing.RECEIVE;
    }

    /** Reserves the buffer that holds a slot for each send. */
    public Chunk reserveSlots() throws FabricException {
        Chunk slots = reserveBuffer();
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

    /** Returns the buffer size of the next receive that {@link #stageReceivesAgain} would stage. */
    public int nextReceiveBytes() {
        return receives.next().capacity();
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

    private int signalFlag(boolean wanted) {
        if (!wanted && ++unsignalled < SIGNAL_EVERY) {
            return 0;
        }
        unsignalled = 0;
        return QueuePairHandle.SIGNALLED;
    }
}
