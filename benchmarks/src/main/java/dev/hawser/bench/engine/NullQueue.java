package dev.hawser.bench.engine;

import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.WorkStatus;

/** A ring of completions, all of them successful. */
final class NullQueue implements CompletionQueue {
    private static final int MASK = 511;

    private final NullDevice device;
    private final long[] workIds = new long[MASK + 1];
    private final int[] lengths = new int[MASK + 1];
    private int added;
    private int first;
    private int taken;

    NullQueue(NullDevice device) {
        this.device = device;
    }

    void add(long workId, int length) {
        workIds[added & MASK] = workId;
        lengths[added++ & MASK] = length;
    }

    @Override
    public int poll() {
        device.calls++;
        first = taken;
        taken += Math.min(BATCH, added - taken);
        return taken - first;
    }

    @Override
    public long workId(int index) {
        return workIds[(first + index) & MASK];
    }

    @Override
    public int status(int index) {
        return WorkStatus.SUCCESS;
    }

    @Override
    public int byteLength(int index) {
        return lengths[(first + index) & MASK];
    }

    @Override
    public int vendorError(int index) {
        return 0;
    }

    @Override
    public void arm() {}

    @Override
    public void close() {}
}
