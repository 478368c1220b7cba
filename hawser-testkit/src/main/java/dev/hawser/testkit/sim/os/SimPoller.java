package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import java.util.ArrayList;
import java.util.List;

/** A level-triggered poller, which reports what is ready in an order that the seed picks. */
public final class SimPoller extends SimHandle implements Poller {
    private static final int BATCH = 64;

    /** The watches that have been signalled, until they are found not to be ready. A crowd's others are not looked at. */
    private final List<SimWatch> watches = new ArrayList<>();

    /** The watches on handles that must be armed before a sleep. */
    private final List<SimWatch> armed = new ArrayList<>();

    private final SimWatch[] batch = new SimWatch[BATCH];
    private final int[] batchEvents = new int[BATCH];
    private Runnable onSignal = () -> {};
    private volatile boolean woken;

    private SimPoller(SimProcess process) {
        super(process, Kind.POLLER);
    }

    public static SimPoller open(SimProcess process) throws FabricException {
        process.enter(Call.OPEN_POLLER);
        process.needDescriptors(Call.OPEN_POLLER, Kind.POLLER);
        return new SimPoller(process);
    }

    /** Sets the callback that runs whenever a thread sleeping in this poller would wake. */
    public void onSignal(Runnable listener) {
        onSignal = listener;
    }

    /** Returns whether a wait would end at once. */
    public boolean isReady() {
        if (woken) {
            return true;
        }
        dropQuiet();
        return !watches.isEmpty();
    }

    /** Checks, as a thread goes to sleep here, that whatever it waits for will wake it. */
    public void checkSleep() {
        armed.forEach(SimWatch::checkSleep);
    }

    void signal(SimWatch watch) {
        if (!watch.listed) {
            watch.listed = true;
            watches.add(watch);
        }
        onSignal.run();
    }

    private void dropQuiet() {
        watches.removeIf(watch -> {
            watch.listed = watch.ready() != 0;
            return !watch.listed;
        });
    }

    void forget(SimWatch watch) {
        watches.remove(watch);
        armed.remove(watch);
    }

    @Override
    public Watch watch(Pollable handle, int events, Handler handler) throws FabricException {
        enter(Call.WATCH);
        SimPollable target = (SimPollable) handle;
        if (events == 0 || target.isClosed() || target.watches.stream().anyMatch(watch -> watch.isOn(this))) {
            throw misuse(Call.WATCH, Errno.EINVAL, target + " is closed, is watched already, or has no events");
        }
        SimWatch watch = new SimWatch(process, this, target, events, handler);
        if (target.needsArming()) {
            armed.add(watch);
        }
        watch.signal();
        return watch;
    }

    @Override
    public int poll(long timeoutNs, Runnable awake) throws FabricException {
        enter(Call.POLL);
        long endNs = world.nowNs() + Math.min(timeoutNs, Long.MAX_VALUE / 2);
        while (world.nowNs() < endNs && !isReady()) {
            world.runNext(endNs);
        }
        woken = false;
        int ready = collect();
        awake.run();
        int called = 0;
        for (int i = 0; i < ready; i++) {
            if (!batch[i].isClosed()) {
                batch[i].dispatch(batchEvents[i]);
                called++;
            }
        }
        return called;
    }

    private int collect() {
        dropQuiet();
        int size = watches.size();
        int limit = world.strikes(Hazard.SHORT_COUNT) ? 1 : BATCH;
        int start = size > 1 ? world.random().nextInt(size) : 0;
        int count = 0;
        for (int i = 0; i < size && count < limit; i++) {
            SimWatch watch = watches.get((start + i) % size);
            int events = watch.ready();
            if (events != 0) {
                batch[count] = watch;
                batchEvents[count++] = events;
            }
        }
        return count;
    }

    @Override
    public void wakeUp() {
        woken = true;
        onSignal.run();
    }

    @Override
    protected boolean takesDependentsAlong() {
        return true;
    }

    @Override
    protected void release() {}
}
