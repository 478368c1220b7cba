package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.Sleeper;
import dev.hawser.testkit.sim.os.World;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One adapter in a machine. */
public final class Device {
    private static final int MAX_QUEUE_DEPTH = 16_384;
    private static final int FIRST_QUEUE_PAIR = 17;

    private final Switch network;
    private final Machine machine;
    private final World world;
    private final String name;
    private final Profile profile;
    private final List<Port> ports = new ArrayList<>();
    private final List<SimContext> contexts = new ArrayList<>();
    private final List<@Nullable SimQueuePair> queuePairs = new ArrayList<>();
    private final List<Transition> transitions = new ArrayList<>();
    private Predicate<CmEvent.Kind> lostCmEvents = _ -> false;
    private long copyNs = 10_000;
    private long openNs;
    private int maxQueuePairs = Integer.MAX_VALUE;
    private int keysIssued;
    private int refusedFilePins;
    private boolean removed;

    public Device(Switch network, Machine machine, String name, Profile profile) {
        this.network = network;
        this.machine = machine;
        this.world = machine.world();
        this.name = name;
        this.profile = profile;
    }

    public String name() {
        return name;
    }

    public Profile profile() {
        return profile;
    }

    /** Adds an active port, cabled to the switch. */
    public Port addPort() {
        Port port = network.attach(this, ports.size() + 1);
        ports.add(port);
        return port;
    }

    /** Returns a port; they count from 1. */
    public Port port(int number) {
        return ports.get(number - 1);
    }

    /** Returns every transition that was asked of a queue pair here, in order. */
    public List<Transition> transitions() {
        return Collections.unmodifiableList(transitions);
    }

    /** Pulls the device out. Its contexts stay open, but cannot create anything more. */
    public void remove() {
        world.log(this, "REMOVED");
        removed = true;
        if (!profile.software()) {
            breakQueuePairs();
            network.cm.removed(this);
            raise(new DeviceEvent(DeviceEvent.Kind.DEVICE_FAILED, 0, "IBV_EVENT_DEVICE_FATAL"));
        }
    }

    /** Puts every queue pair into the error state, as a firmware fault does. */
    public void breakQueuePairs() {
        for (SimQueuePair queuePair : queuePairs) {
            if (queuePair != null) {
                queuePair.breakDown();
            }
        }
    }

    /** Drops the RDMA-CM events that match the predicate, which is tested once for each event. */
    public void loseCmEvents(Predicate<CmEvent.Kind> which) {
        lostCmEvents = which;
    }

    /** Sets the least time that a software device takes from the check of a remote key to the copy. */
    public void copyTime(Duration time) {
        copyNs = Math.max(1, time.toNanos());
    }

    /** Returns how often it was asked to pin a mapped file for writing. */
    public int refusedFilePins() {
        return refusedFilePins;
    }

    void countRefusedFilePin() {
        refusedFilePins++;
    }

    /** Sets how long opening the device blocks the thread that does it. */
    public void openTime(Duration time) {
        openNs = time.toNanos();
    }

    /** Returns whether some call into this device can block, so that it needs a real thread. */
    public boolean mayBlock() {
        return openNs > 0 || profile.link() == Profile.Link.IWARP;
    }

    /**
     * Blocks the caller for the time that opening takes. A simulated loop cannot sleep, so on a loop this stalls the
     * threads of every process.
     */
    void awaitOpen() {
        Sleeper caller = Sleeper.current();
        if (openNs > 0 && caller != null) {
            caller.wake(openNs);
            caller.sleep();
        } else if (openNs > 0) {
            world.elapse(openNs);
        }
    }

    boolean hasReliableConnections() {
        return ports.stream().anyMatch(port -> port.info().reliable());
    }

    long copyNs() {
        return copyNs;
    }

    boolean losesCmEvent(CmEvent.Kind kind) {
        return lostCmEvents.test(kind);
    }

    public boolean isRemoved() {
        return removed;
    }

    /** Deleting a software device waits for its contexts to close, and until then no other can have its name. */
    public boolean holdsName() {
        return !removed || (profile.software() && !contexts.isEmpty());
    }

    DeviceInfo info() {
        return new DeviceInfo(
                name,
                profile.link() == Profile.Link.IWARP,
                ports.size(),
                MAX_QUEUE_DEPTH,
                profile.scatterEntries(),
                profile.maxCompletions(),
                profile.reads(),
                profile.reads(),
                4,
                profile.software() ? -1 : 1,
                profile.windows(),
                profile.onDemandPaging(),
                profile.software());
    }

    Machine machine() {
        return machine;
    }

    Switch network() {
        return network;
    }

    boolean hasPort(int number) {
        return number >= 1 && number <= ports.size();
    }

    List<SimContext> contexts() {
        return contexts;
    }

    void raise(DeviceEvent event) {
        contexts.forEach(context -> context.raise(event));
    }

    void record(Transition transition) {
        transitions.add(transition);
    }

    int newKey() {
        return ++keysIssued << 8;
    }

    /** Gives out the lowest free number, so that a destroyed queue pair's is reused at once. */
    int enrol(SimQueuePair queuePair) {
        int slot = queuePairs.indexOf(null);
        if (slot < 0) {
            slot = queuePairs.size();
            queuePairs.add(null);
        }
        queuePairs.set(slot, queuePair);
        return FIRST_QUEUE_PAIR + slot;
    }

    void forget(int number) {
        queuePairs.set(number - FIRST_QUEUE_PAIR, null);
    }

    @Nullable
    SimQueuePair queuePair(int number) {
        int slot = number - FIRST_QUEUE_PAIR;
        return slot >= 0 && slot < queuePairs.size() ? queuePairs.get(slot) : null;
    }

    @Override
    public String toString() {
        return machine + "/" + name;
    }

    /** Limits how many queue pairs all processes together can have. A further one fails with ENOMEM. */
    public void maxQueuePairs(int count) {
        maxQueuePairs = count;
    }

    boolean hasRoomForQueuePair() {
        return queuePairs.size() < maxQueuePairs
                || queuePairs.stream().filter(Objects::nonNull).count() < maxQueuePairs;
    }
}
