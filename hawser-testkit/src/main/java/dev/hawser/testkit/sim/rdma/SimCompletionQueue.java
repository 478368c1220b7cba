package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** A completion queue with one-shot notification and exactly the capacity that was asked for. */
final class SimCompletionQueue extends SimHandle implements CompletionQueue {
    final SimChannel channel;
    private final int capacity;
    private final long pinnedBytes;
    private final ArrayDeque<Completion> entries = new ArrayDeque<>();
    private final List<Completion> polled = new ArrayList<>();
    /** The number of entries, plus the posted requests that would each add one if their queue pair failed now. */
    private int owed;

    private boolean armed;
    private boolean overrun;
    private boolean callFailed;

    SimCompletionQueue(SimProcess process, SimChannel channel, int capacity, long pinnedBytes) {
        super(process, Kind.COMPLETION_QUEUE, channel);
        this.channel = channel;
        this.capacity = capacity;
        this.pinnedBytes = pinnedBytes;
    }

    void owe(int requests) {
        owed += requests;
        if (requests > 0 && owed > capacity) {
            world.violation(this, "would overrun if its " + owed + " requests were flushed; it holds " + capacity);
        }
    }

    void add(Completion completion) {
        if (entries.size() == capacity && !overrun) {
            overrun = true;
            channel.context.raise(
                    new DeviceEvent(DeviceEvent.Kind.COMPLETION_QUEUE_FAILED, 0, "IBV_EVENT_CQ_ERR"), this);
        }
        entries.add(completion);
        if (armed) {
            armed = false;
            channel.notifyOf(this);
        }
    }

    void purge(WorkQueue queue) {
        int before = entries.size();
        entries.removeIf(completion -> completion.queue() == queue);
        owed -= before - entries.size();
    }

    void checkSleep() {
        if (owed > 0 && !callFailed && (!armed || !entries.isEmpty())) {
            world.violation(this, "its loop sleeps, but it is " + (armed ? "not empty" : "not armed"));
        }
    }

    private void begin(Call call) throws FabricException {
        try {
            enter(call);
        } catch (FabricException | Error e) {
            callFailed = true;
            throw e;
        }
    }

    @Override
    public int poll() throws FabricException {
        polled.clear();
        begin(Call.POLL_COMPLETIONS);
        if (overrun) {
            throw process.failure(Call.POLL_COMPLETIONS, Errno.EIO);
        }
        while (polled.size() < BATCH && !entries.isEmpty()) {
            Completion completion = entries.remove();
            owed--;
            completion.queue().free(completion.slots());
            polled.add(completion);
            world.log(completion.queue(), "completes %x with status %d", completion.workId(), completion.status());
        }
        return polled.size();
    }

    private Completion at(int index) {
        if (index < 0 || index >= polled.size()) {
            world.violation(this, "completion " + index + " was read, of " + polled.size());
        }
        return polled.get(index);
    }

    @Override
    public long workId(int index) {
        return at(index).workId();
    }

    @Override
    public int status(int index) {
        return at(index).status();
    }

    @Override
    public int byteLength(int index) {
        return at(index).byteLength();
    }

    @Override
    public int vendorError(int index) {
        return at(index).status() == WorkStatus.SUCCESS ? 0 : 0xf9;
    }

    @Override
    public void arm() throws FabricException {
        begin(Call.ARM);
        armed = true;
    }

    @Override
    protected void checkClose(Call call) throws FabricException {

        channel.context.needHardware(call);
    }

    @Override
    protected void release() {
        channel.forget(this);
        channel.context.withdrawEvents(this);
        process.pinned().add(-pinnedBytes);
    }
}
