package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.World;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * A send or a receive queue. As on mlx5, a slot is free only once its completion, or a later one, has been polled.
 * Completions keep their order within the queue, and their latency is independent of the queue pair's other queue.
 */
final class WorkQueue {
    private static final long COMPLETION_LATENCY_NS = 500;

    final List<Request> staged = new ArrayList<>();
    /** The requests that the device has not finished, oldest first. */
    final List<Request> active = new ArrayList<>();

    private final SimHandle owner;
    private final String name;
    private final World world;
    private final SimCompletionQueue completions;
    private final int depth;
    private final ArrayDeque<Completion> unwritten = new ArrayDeque<>();
    private long lastWriteNs;
    private int slotsUsed;
    private int finishedSilently;

    WorkQueue(SimHandle owner, String name, World world, SimCompletionQueue completions, int depth) {
        this.owner = owner;
        this.name = name;
        this.world = world;
        this.completions = completions;
        this.depth = depth;
    }

    void stage(Request request) {
        if (staged.size() == depth) {
            world.violation(this, "more than its depth of " + depth + " was staged");
        }
        staged.add(request);
    }

    void accept(Call call, Request request) throws FabricException {
        if (slotsUsed == depth) {
            throw owner.misuse(call, Errno.ENOMEM, "all " + depth + " slots are taken until a completion is polled");
        }
        slotsUsed++;
        completions.owe(1);
        request.countInRegions(1);
        active.add(request);
        world.log(this, "takes %x, of %d bytes", request.workId, request.length);
    }

    /** Finishes the oldest request. The length is garbage unless it is that of a successful receive. */
    void finish(int status, int byteLength, boolean report) {
        Request request = active.removeFirst();
        request.countInRegions(-1);
        if (!report) {
            finishedSilently++;
            completions.owe(-1);
            return;
        }
        unwritten.add(new Completion(this, request.workId, status, byteLength, finishedSilently + 1));
        finishedSilently = 0;
        lastWriteNs = Math.max(lastWriteNs, world.nowNs() + world.latencyNs(COMPLETION_LATENCY_NS));
        world.hardwareAfter(lastWriteNs - world.nowNs(), this::writeOne);
    }

    void fail(int status) {
        finish(status, world.random().nextInt(), true);
    }

    void flush() {
        while (!active.isEmpty()) {
            finish(WorkStatus.FLUSHED, world.random().nextInt(), !world.strikes(Hazard.LOST_FLUSH));
        }
    }

    /** Forgets what is posted, and reports none of it. */
    void discard() {
        while (!active.isEmpty()) {
            finish(WorkStatus.FLUSHED, 0, false);
        }
    }

    private void writeOne() {
        if (!unwritten.isEmpty()) {
            completions.add(unwritten.remove());
        }
    }

    void free(int slots) {
        slotsUsed -= slots;
    }

    void destroy(boolean leaveCompletions) {
        discard();
        while (!unwritten.isEmpty()) {
            writeOne();
        }
        if (!leaveCompletions) {
            completions.purge(this);
        }
    }

    @Override
    public String toString() {
        return owner + name;
    }
}
