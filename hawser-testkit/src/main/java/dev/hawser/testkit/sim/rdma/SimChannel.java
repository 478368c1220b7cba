package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A completion channel: the events of armed queues, until they are fetched. */
final class SimChannel extends SimPollable implements CompletionChannel {
    private static final int COMPLETION_BYTES = 64;

    final SimContext context;
    private final ArrayDeque<SimCompletionQueue> events = new ArrayDeque<>();
    private final List<SimCompletionQueue> queues = new ArrayList<>();

    SimChannel(SimProcess process, SimContext context) {
        super(process, Kind.CHANNEL, context);
        this.context = context;
    }

    void notifyOf(SimCompletionQueue queue) {
        events.add(queue);
        signal();
    }

    void forget(SimCompletionQueue queue) {
        events.removeIf(event -> event == queue);
        queues.remove(queue);
    }

    @Override
    public CompletionQueue createQueue(int entries, int vector) throws FabricException {
        Call call = Call.CREATE_COMPLETION_QUEUE;
        enter(call);
        context.needDevice(call);
        DeviceInfo info = context.info();
        if (entries < 1 || entries > info.maxCompletions() || vector < 0 || vector >= info.completionVectors()) {
            throw misuse(call, Errno.EINVAL, entries + " entries on vector " + vector + " do not suit " + info);
        }
        world.log(this, "gets a queue of %d entries on vector %d", entries, vector);
        long pinned = context.pin(call, context.ringBytes(entries + 1, COMPLETION_BYTES));
        queues.add(new SimCompletionQueue(process, this, entries, pinned));
        return queues.getLast();
    }

    @Override
    public @Nullable CompletionQueue nextEvent() throws FabricException {
        enter(Call.COMPLETION_EVENT);
        return events.poll();
    }

    @Override
    protected int readiness() {
        return events.isEmpty() ? 0 : Poller.READABLE;
    }

    @Override
    protected boolean needsArming() {
        return true;
    }

    @Override
    protected void checkSleep() {
        if (events.isEmpty()) {
            queues.forEach(SimCompletionQueue::checkSleep);
        }
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        if (!queues.isEmpty()) {
            throw process.failure(call, Errno.EBUSY);
        }
    }

    @Override
    protected void release() {}
}
