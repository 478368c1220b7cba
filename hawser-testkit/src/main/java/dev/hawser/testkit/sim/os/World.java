package dev.hawser.testkit.sim.os;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Virtual time, the seeded random source, and the trace of a run.
 *
 * <p>Hardware events move packets and completions, and never call the engine. Software events run the engine's threads.
 * A fabric call takes time, during which hardware events continue, so a completion can arrive between any two calls of
 * one turn.
 */
public final class World {
    private static final long MAX_DELAY_NS = 5_000_000;
    private static final int MAX_VIOLATIONS = 10;

    private final Set<String> keys = new HashSet<>();
    private final RandomGenerator random;
    private final EventQueue hardware = new EventQueue();
    private final EventQueue software = new EventQueue();
    private final Trace trace = new Trace();
    private final List<String> violations = new ArrayList<>();
    private final Map<Hazard, Double> rates = new EnumMap<>(Hazard.class);
    private final Heap heap = new Heap(this);
    private final List<Sleeper> sleepers = new ArrayList<>();
    private final Set<Throwable> injected = Collections.newSetFromMap(new IdentityHashMap<>());
    private long nowNs;

    private boolean foreignWires;

    public World(long seed) {
        random = new SplittableRandom(seed);
    }

    public long nowNs() {
        return nowNs;
    }

    public RandomGenerator random() {
        return random;
    }

    public Trace trace() {
        return trace;
    }

    /**
     * Returns whether an offloaded call is blocked. Such a call returns only when the simulated kernel completes it or
     * times out.
     */
    public boolean hasBlockedThreads() {
        return !sleepers.isEmpty();
    }

    List<Sleeper> sleepers() {
        return sleepers;
    }

    Heap heap() {
        return heap;
    }

    /** Makes memory native from now on, so that it throws at a use after free as Linux's does. That is far slower. */
    public void guardMemory() {
        heap.guard();
    }

    /**
     * Permits what the Ceph and easyRDMA protocols may do and Hawser's must not: an empty SEND, a SEND that finds no
     * receive or too small a one, and on iWARP a first SEND from the accepting side.
     */
    public void allowForeignWires() {
        foreignWires = true;
    }

    public boolean allowsForeignWires() {
        return foreignWires;
    }

    /** Sets the chance, from 0 to 1, that a hazard strikes at each opportunity. */
    public void rate(Hazard hazard, double chance) {
        rates.put(hazard, chance);
    }

    public boolean strikes(Hazard hazard) {
        Double chance = rates.get(hazard);
        return chance != null && chance > 0 && random.nextDouble() < chance;
    }

    /** Returns a time between the typical one and its double, or a far longer one if {@link Hazard#DELAY} strikes. */
    public long latencyNs(long typicalNs) {
        long latencyNs = typicalNs + random.nextLong(typicalNs);
        return strikes(Hazard.DELAY) ? latencyNs + random.nextLong(MAX_DELAY_NS >> random.nextInt(10)) : latencyNs;
    }

    public void hardwareAfter(long delayNs, Runnable action) {
        hardware.add(nowNs + delayNs, action);
    }

    public void softwareAfter(long delayNs, Runnable action) {
        software.add(nowNs + delayNs, action);
    }

    /** Lets time pass for the hardware alone. */
    public void elapse(long durationNs) {
        long endNs = nowNs + durationNs;
        while (hardware.nextTimeNs() <= endNs) {
            runFirstOf(hardware);
        }
        nowNs = endNs;
    }

    /** Returns when the next event is due, or {@link Long#MAX_VALUE} if none is. */
    public long nextEventNs() {
        return Math.min(hardware.nextTimeNs(), software.nextTimeNs());
    }

    /** Runs the next event and returns true, or, if none is due by the limit, moves time there and returns false. */
    public boolean runNext(long limitNs) {
        EventQueue queue = hardware.nextTimeNs() <= Math.max(nowNs, software.nextTimeNs()) ? hardware : software;
        if (queue.nextTimeNs() > limitNs || queue.nextTimeNs() == Long.MAX_VALUE) {
            nowNs = Math.max(nowNs, limitNs);
            return false;
        }
        runFirstOf(queue);
        return true;
    }

    private void runFirstOf(EventQueue queue) {
        nowNs = Math.max(nowNs, queue.nextTimeNs());
        queue.take().run();
    }

    /** Traces an event. The subject is printed later, so its text must not change. */
    public void log(Object subject, String event) {
        trace.add(nowNs, subject, event, null, 0, 0);
    }

    public void log(Object subject, String event, @Nullable Object detail) {
        trace.add(nowNs, subject, event, detail, 0, 0);
    }

    /** Traces an event whose text has a {@code %d} for each number that it uses. */
    public void log(Object subject, String event, long first, long second) {
        trace.add(nowNs, subject, event, null, first, second);
    }

    /**
     * Marks and returns an error that a test is about to throw into the engine, so that logging it is not a violation.
     */
    public <T extends Throwable> T inject(T error) {
        log("test", "INJECTS", error.getClass().getSimpleName());
        injected.add(error);
        return error;
    }

    public boolean isInjected(Throwable error) {
        return injected.contains(error);
    }

    /** Records a broken rule. It fails the run whether or not the code that broke the rule notices. */
    public void violation(Object subject, String rule) {
        log(subject, "VIOLATION:", rule);
        if (violations.size() < MAX_VIOLATIONS) {
            violations.add(subject + ": " + rule);
        }
    }

    public List<String> violations() {
        return Collections.unmodifiableList(violations);
    }

    /** Forgets the violations so far, for a test that breaks a rule on purpose. */
    public void forgive() {
        violations.clear();
    }

    public boolean violated() {
        return !violations.isEmpty();
    }

    /** Checks that no freed memory was written, and hands all memory on to this thread's next world. */
    public void end() {
        List.copyOf(sleepers).forEach(Sleeper::abandon);
        heap.recycle();
    }

    /** Notes a key that has begun to seal, and returns false if it has done so before. */
    public boolean isNewKey(String key) {
        return keys.add(key);
    }
}
