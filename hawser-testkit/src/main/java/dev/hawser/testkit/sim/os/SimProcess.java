package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The kernel's view of one process: what it holds, its limits, which of its calls fail, and whether it runs. */
public final class SimProcess {
    private static final long CALL_NS = 100;
    private static final long MAX_STALL_NS = 100_000;

    private final Machine machine;
    private final World world;
    private final String name;
    private final Map<Integer, SimHandle> open = new LinkedHashMap<>();
    private final List<Pages> blocks = new ArrayList<>();
    private final Map<Kind, Integer> counts = new EnumMap<>(Kind.class);
    private final List<Runnable> postponed = new ArrayList<>();
    private final Limit descriptors = new Limit();
    private final Limit memory = new Limit();
    private final Limit pinned = new Limit();
    private FaultPlan faults = FaultPlan.NONE;
    private int opened;
    private long frozenAtNs;
    private long frozenForNs;
    private boolean frozen;
    private boolean dead;
    private String user = "hawser";

    public SimProcess(Machine machine, String name) {
        this.machine = machine;
        this.world = machine.world();
        this.name = name;
    }

    public Machine machine() {
        return machine;
    }

    public World world() {
        return world;
    }

    public String user() {
        return user;
    }

    public void user(String userName) {
        user = userName;
    }

    public Limit descriptors() {
        return descriptors;
    }

    /** Returns the limit on allocated bytes. */
    public Limit memory() {
        return memory;
    }

    /** Returns the memlock limit. */
    public Limit pinned() {
        return pinned;
    }

    public void faults(FaultPlan plan) {
        faults = plan;
    }

    /** Returns what is open, oldest first. */
    public List<SimHandle> handles() {
        return List.copyOf(open.values());
    }

    public int count(Kind kind) {
        return counts.getOrDefault(kind, 0);
    }

    /** Returns how many handles of each kind are open, leaving out the kinds that have none. */
    public Map<Kind, Integer> counts() {
        return Collections.unmodifiableMap(counts);
    }

    /** Starts a fabric call: lets its time pass, and fails it if the plan says so. */
    public void enter(Call call) throws FabricException {
        world.elapse(world.strikes(Hazard.STALL) ? world.random().nextLong(MAX_STALL_NS) : CALL_NS);
        if (faults.fails(call)) {
            world.log(this, "INJECTED failure of", call);
            throw new FabricException(call.function(), call.usualErrno());
        }
    }

    /**
     * Returns, for the caller to throw, a failure that is not a violation: the calling code could not have avoided it.
     */
    public FabricException failure(Call call, int errno) {
        FabricException failure = new FabricException(call.function(), errno);
        world.log(this, "fails", failure.getMessage());
        return failure;
    }

    /** Fails the call unless a handle of that kind fits under the descriptor limit. */
    public void needDescriptors(Call call, Kind kind) throws FabricException {
        if (!descriptors.allows(kind.descriptors)) {
            throw failure(call, Errno.EMFILE);
        }
    }

    int opened(SimHandle handle, Kind kind) {
        open.put(++opened, handle);
        counts.merge(kind, 1, Integer::sum);
        descriptors.add(kind.descriptors);
        return opened;
    }

    void released(int id, Kind kind) {
        open.remove(id);
        counts.computeIfPresent(kind, (_, count) -> count == 1 ? null : count - 1);
        descriptors.add(-kind.descriptors);
    }

    List<Pages> blocks() {
        return blocks;
    }

    /** Returns the live block or the held arena that the segment is part of, or null. */
    public @Nullable Pages memoryOf(MemorySegment segment) {
        Object base = segment.heapBase().orElse(null);
        for (Pages block : blocks) {
            if (block.holds(segment, base)) {
                return block;
            }
        }
        return null;
    }

    /** Runs an action on one of the process's threads: later if it is frozen by then, and never if it is dead. */
    public void runAfter(long delayNs, Runnable action) {
        world.softwareAfter(delayNs, () -> {
            if (frozen) {
                postponed.add(action);
            } else if (!dead) {
                action.run();
            }
        });
    }

    /** Stops the threads, as SIGSTOP does. The kernel and the devices go on answering for them. */
    public void freeze() {
        if (!frozen) {
            world.log(this, "FROZEN");
            frozen = true;
            frozenAtNs = world.nowNs();
        }
    }

    public void thaw() {
        if (!frozen) {
            return;
        }
        world.log(this, "thawed");
        frozenForNs += world.nowNs() - frozenAtNs;
        frozen = false;
        postponed.forEach(action -> runAfter(world.latencyNs(10_000), action));
        postponed.clear();
    }

    /** Ends the process, as SIGKILL does: the kernel releases all that it held. */
    public void kill() {
        world.log(this, "KILLED");
        dead = true;
        world.sleepers().stream()
                .filter(sleeper -> sleeper.process == this)
                .toList()
                .forEach(Sleeper::abandon);
        handles().reversed().forEach(SimHandle::reclaim);
    }

    /** Returns a clock that stands still while the process is frozen. */
    public long runningTimeNs() {
        return (frozen ? frozenAtNs : world.nowNs()) - frozenForNs;
    }

    public boolean isDead() {
        return dead;
    }

    public boolean isRunning() {
        return !dead && !frozen;
    }

    @Override
    public String toString() {
        return name;
    }
}
