package dev.hawser.testkit.sim;

import dev.hawser.internal.loop.Loop;
import dev.hawser.testkit.sim.os.SimPoller;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.World;

/**
 * Stands in for a loop's thread. It runs a turn only when that thread would have woken: at the time that the loop asked
 * for, or when its poller is ready. So a wake-up that the engine loses is a hang here.
 */
final class LoopDriver {
    private static final long WAKE_UP_NS = 3_000;
    private static final long NEXT_TURN_NS = 500;
    /** A real wait may be rounded up by this much. */
    private static final long TIMER_SLACK_NS = 1_000_000;

    private final Loop loop;
    private final SimPoller poller;
    private final SimProcess process;
    private final World world;
    private long dueNs;
    private long alarmNs = Long.MAX_VALUE;
    private boolean waking;
    private long turns;

    LoopDriver(Loop loop, SimPoller poller, SimProcess process) {
        this.loop = loop;
        this.poller = poller;
        this.process = process;
        this.world = process.world();
    }

    void start() {
        poller.onSignal(() -> wakeAfter(WAKE_UP_NS));
        wakeAfter(WAKE_UP_NS);
    }

    long turns() {
        return turns;
    }

    boolean isStopped() {
        return loop.isStopped();
    }

    private void wakeAfter(long typicalNs) {
        if (!waking) {
            waking = true;
            process.runAfter(world.latencyNs(typicalNs), () -> {
                waking = false;
                turnIfDue();
            });
        }
    }

    private void turnIfDue() {
        if (loop.isStopped() || waking) {
            return;
        }
        if (world.nowNs() >= dueNs || poller.isReady()) {
            waking = true;
            turn();
            waking = false;
        }
        if (loop.isStopped()) {
            return;
        }
        if (world.nowNs() >= dueNs || poller.isReady()) {
            wakeAfter(NEXT_TURN_NS);
        } else {
            poller.checkSleep();
            setAlarm();
        }
    }

    private void turn() {
        turns++;
        try {
            dueNs = loop.step();
        } catch (RuntimeException | Error e) {
            world.violation(process, "a turn of the loop threw " + EngineLog.describe(e));
        }
    }

    /**
     * Schedules a wake-up for the loop's next deadline. If an earlier alarm is pending, it is kept: when it fires, it
     * finds nothing due and sets the next one.
     */
    private void setAlarm() {
        if (dueNs < alarmNs) {
            long setForNs = dueNs;
            alarmNs = setForNs;
            process.runAfter(dueNs - world.nowNs() + world.random().nextLong(TIMER_SLACK_NS), () -> {
                if (alarmNs == setForNs) {
                    alarmNs = Long.MAX_VALUE;
                    turnIfDue();
                }
            });
        }
    }
}
