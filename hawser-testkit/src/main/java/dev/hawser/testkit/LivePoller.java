package dev.hawser.testkit;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimPoller;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/** Sleeps in real time, and calls handlers outside the world's lock, since they run the application's code. */
final class LivePoller implements Poller {
    private record Ready(Recorder recorder, int events) {}

    private final LiveProcess process;
    private final LiveWorld world;
    private final SimPoller poller;
    private final Condition changed;
    private final List<Ready> ready = new ArrayList<>();
    private boolean woken;

    private LivePoller(LiveProcess process, SimPoller poller) {
        this.process = process;
        this.world = process.world();
        this.poller = poller;
        this.changed = world.newCondition();
    }

    static Poller over(LiveProcess process, SimPoller poller) {
        LivePoller live = new LivePoller(process, poller);
        poller.onSignal(live.changed::signal);
        return live;
    }

    @Override
    public Watch watch(Pollable handle, int events, Handler handler) throws FabricException {
        return world.call(() -> {
            if (process.isDead()) {
                throw LiveProcess.killed("watch");
            }
            Recorder recorder = new Recorder(handler);
            Watch watch = poller.watch((Pollable) LiveProcess.unwrap(handle), events, recorder);
            recorder.watch = (SimHandle) watch;
            return (Watch) process.wrap(watch);
        });
    }

    @Override
    public int poll(long timeoutNs, Runnable awake) throws FabricException {
        List<Ready> batch = world.call(() -> collect(timeoutNs));
        awake.run();
        int called = 0;
        for (Ready each : batch) {
            if (world.call(each.recorder::isWatching)) {
                each.recorder.handler.ready(each.events);
                called++;
            }
        }
        return called;
    }

    @Override
    public void wakeUp() {
        world.run(() -> {
            woken = true;
            changed.signal();
        });
    }

    @Override
    public void close() throws FabricException {
        world.call(() -> {
            poller.close();
            return true;
        });
    }

    private List<Ready> collect(long timeoutNs) throws FabricException {
        long endNs = world.nowNs() + Math.min(timeoutNs, Long.MAX_VALUE / 2);
        while (!woken && !poller.isReady() && world.nowNs() < endNs) {
            world.await(changed, endNs - world.nowNs());
        }
        process.awaitThaw();
        woken = false;
        ready.clear();
        if (!process.isDead()) {
            poller.poll(0, () -> {});
        }
        return List.copyOf(ready);
    }

    /** Records a handler's events while the lock is held, so that the handler can be called after it is released. */
    private final class Recorder implements Handler {
        private final Handler handler;
        private @Nullable SimHandle watch;

        Recorder(Handler handler) {
            this.handler = handler;
        }

        @Override
        public void ready(int events) {
            ready.add(new Ready(this, events));
        }

        boolean isWatching() {
            return watch != null && !watch.isClosed();
        }
    }
}
