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
 * The queue pair of an RDMA path. Each send has a slot of pinned memory for its envelope or a short frame. Each receive
 * keeps its buffer, and is posted again as it is.
 */
public final class MessageQueuePair extends TwoSidedQueuePair {
    /** What its path is told. */
    public interface Events extends QueuePair.Events {
        /** A SEND arrived. The buffer is valid during the call, which must not throw. */
        void onReceive(Chunk buffer, int length);
    }

    /** The part of a reserved buffer that each send slot has for a short frame of its own. */
    public static final int SLOT_BYTES = 128;

    /** Some devices free a slot only when a later completion is polled, so every so many sends is signalled. */
    private static final int SIGNAL_EVERY = SEND_DEPTH / 2;

    /**
     * siw hands an unsignalled send of this size to TCP by reference, and a later completion does not mean that TCP has
     * read it. A buffer that was reused then would change on the wire. It copies a signalled one.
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

    /** Stages the receives that completed longest ago, as they were. */
    public void stageReceivesAgain(int count) {
        handle().stageReceivesAgain(count);
        receives.addAgain(count);
        noteReceivesStaged();
    }

    /** Returns the size of the receive that {@link #stageReceivesAgain} would stage. */
    public int nextReceiveBytes() {
        return receives.next().capacity();
    }

    /** Returns the offset of the slot that the next send will have, and no request in flight has. */
    public int nextSlot() {
        return sends.nextSlot() * SLOT_BYTES;
    }

    /**
     * Stages a SEND of the first bytes of the next slot.
     *
     * @param signalled whether its completion is needed promptly, to get a buffer back
     */
    public void stageSlot(int length, boolean signalled) {
        long address = slotsAddress + nextSlot();
        QueuePairHandle queue = handle();
        queue.stageSend(claimSlot(), signalFlag(signalled) | inlineFlag(length));
        queue.stageEntry(address, length, slotsKey);
    }

    /** Like {@link #stageSlot(int, boolean)}, with a range of a pinned buffer after them. It is never inline, since older irdma drivers would drop that range. */
    public void stageSlot(int length, Chunk body, Mapping pin, int offset, int bodyLength, boolean signalled) {
        long address = slotsAddress + nextSlot();
        handle().stageSend(
                        claimSlot(),
                        signalFlag(signalled || (isIwarp() && length + bodyLength >= SIW_ZERO_COPY_BYTES)));
        handle().stageEntry(address, length, slotsKey);
        handle().stageEntry(body.address(pin, offset), bodyLength, pin.key());
        sends.hold(body);
    }

    /** Like {@link #stageSlot(int, boolean)} and then {@link #postOrFail}, when no other send is staged. */
    public void postSlot(int length) {
        long address = slotsAddress + nextSlot();
        int flags = signalFlag(false) | inlineFlag(length);
        try {
            postReceives();
            handle().postSend(workIdBase() | sends.add(), flags, address, length, slotsKey);
        } catch (FabricException e) {
            failPost(e);
        }
    }

    /** A frame that has arrived takes the shortest way to its path. */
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

    /** Only one that failed or came too late gets here. */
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
