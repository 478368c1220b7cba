package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A queue pair for SENDs and receives. It holds a reference to every buffer that the device may touch. */
public abstract sealed class TwoSidedQueuePair extends QueuePair permits MessageQueuePair, ForeignQueuePair {
    final ReceiveRing receives;
    private final List<Chunk> reserved = new ArrayList<>();
    private int inlineLimit;
    private boolean receivesStaged;

    TwoSidedQueuePair(LocalPort local, int sendDepth, Addressing addressing, QueuePair.Events events) {
        super(local, sendDepth, addressing, events);
        this.receives = new ReceiveRing(addressing.receiveDepth());
    }

    @Override
    public void open() throws FabricException {
        super.open();
        inlineLimit = handle().inlineLimit();
    }

    /** Returns a small pinned buffer, which the queue pair releases after it has been destroyed. */
    public Chunk reserveBuffer() throws FabricException {
        return keep(device.takeBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL));
    }

    /** Stages a receive of up to {@code length} bytes into a pinned buffer. */
    public void stageReceive(Chunk buffer, int offset, int length) {
        stageReceive(workIdBase() | WorkRing.RECEIVE, buffer, offset, length);
    }

    void stageReceive(long workId, Chunk buffer, int offset, int length) {
        if (isOpen()) {
            Mapping pin = Objects.requireNonNull(device.pin(buffer));
            handle().stageReceive(workId, buffer.address(pin, offset), length, pin.key());
            receives.add(buffer);
            receivesStaged = true;
        }
    }

    /** Takes over the caller's reference, until the queue pair has been destroyed. */
    Chunk keep(Chunk buffer) {
        reserved.add(buffer);
        return buffer;
    }

    /** Stages a signalled SEND of a range, which may be empty, of a pinned buffer. */
    public void stageBuffer(Chunk buffer, int offset, int length) {
        if (length == 0) {
            stageEmpty();
            return;
        }
        Mapping pin = Objects.requireNonNull(device.pin(buffer));
        handle().stageSend(claimWorkId(), QueuePairHandle.SIGNALLED | inlineFlag(length));
        handle().stageEntry(buffer.address(pin, offset), length, pin.key());
        sends.hold(buffer);
    }

    void noteReceivesStaged() {
        receivesStaged = true;
    }

    int inlineFlag(int length) {
        return length <= inlineLimit ? QueuePairHandle.INLINE : 0;
    }

    @Override
    final void postReceives() throws FabricException {
        if (receivesStaged) {
            receivesStaged = false;
            handle().postReceives();
        }
    }

    @Override
    final int outstandingReceives() {
        return receives.outstanding();
    }

    @Override
    final void releaseBuffers() {
        receives.clear();
        reserved.forEach(Chunk::release);
        reserved.clear();
    }
}
