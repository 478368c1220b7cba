package dev.hawser.bench.engine;

import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import java.lang.foreign.MemorySegment;

/** Copies each SEND's bytes into the peer's next receive as they are staged. Credits ensure that there is one. */
final class NullQueuePair implements QueuePairHandle {
    @SuppressWarnings("restricted")
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    /** A copy of more than any frame holds is timed. */
    private static final int LONG_COPY = 128 * 1024;

    private final NullDevice device;
    private final NullQueue completions;
    private final int number;
    private final int inlineLimit;
    private final long[] receiveIds;
    private final long[] receiveAddresses;
    private NullQueuePair peer = this;
    private int posted;
    private int used;

    /** The bytes so far of the SEND that is being staged, or -1. */
    private int length = -1;

    NullQueuePair(NullDevice device, NullQueue completions, int number, QueuePairShape shape) {
        this.device = device;
        this.completions = completions;
        this.number = number;
        this.inlineLimit = shape.inlineBytes();
        this.receiveIds = new long[shape.receiveDepth()];
        this.receiveAddresses = new long[shape.receiveDepth()];
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int inlineLimit() {
        return inlineLimit;
    }

    @Override
    public void modify(Transition transition) {
        if (transition instanceof Transition.ReadyToReceive ready) {
            peer = device.queuePairs.get(ready.remoteNumber());
        }
    }

    @Override
    public void stageReceive(long workId, long address, int room, int localKey) {
        receiveIds[posted] = workId;
        receiveAddresses[posted] = address;
        stageReceivesAgain(1);
    }

    @Override
    public void stageReceivesAgain(int count) {
        posted += posted + count < receiveIds.length ? count : count - receiveIds.length;
    }

    @Override
    public void postReceives() {
        device.calls++;
    }

    @Override
    public void stageSend(long workId, int flags) {
        finishSend();
        length = 0;
        if ((flags & SIGNALLED) != 0) {
            completions.add(workId, 0);
        }
    }

    @Override
    public void stageEntry(long address, int bytes, int localKey) {
        long target = peer.receiveAddresses[peer.used] + length;
        if (bytes > LONG_COPY) {
            long startNs = System.nanoTime();
            MemorySegment.copy(ALL, address, ALL, target, bytes);
            device.copyNanos += System.nanoTime() - startNs;
        } else {
            MemorySegment.copy(ALL, address, ALL, target, bytes);
        }
        if (bytes >= device.longestMove) {
            device.longestMove = bytes;
            device.lastMove = target - address;
        }
        length += bytes;
    }

    @Override
    public void postSends() {
        device.calls++;
        finishSend();
    }

    @Override
    public void stageRead(long workId, int flags, long remoteAddress, int remoteKey) {
        throw new UnsupportedOperationException("this device only sends");
    }

    @Override
    public void stageWrite(long workId, int flags, long remoteAddress, int remoteKey) {
        throw new UnsupportedOperationException("this device only sends");
    }

    @Override
    public void stageBind(long workId, MemoryWindow window, MemoryRegion region, long address, long bytes, int access) {
        throw new UnsupportedOperationException("this device only sends");
    }

    @Override
    public void stageInvalidate(long workId, MemoryWindow window) {
        throw new UnsupportedOperationException("this device only sends");
    }

    @Override
    public void close() {}

    private void finishSend() {
        if (length >= 0) {
            peer.completions.add(peer.receiveIds[peer.used], length);
            peer.used = peer.used + 1 < peer.receiveIds.length ? peer.used + 1 : 0;
            length = -1;
        }
    }
}
