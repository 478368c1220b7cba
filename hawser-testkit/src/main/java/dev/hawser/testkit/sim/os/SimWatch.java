package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;

/** One handle's registration with a poller. */
final class SimWatch extends SimHandle implements Poller.Watch {
    private final SimPoller poller;
    private final SimPollable target;
    private final Poller.Handler handler;
    private int interest;

    SimWatch(SimProcess process, SimPoller poller, SimPollable target, int interest, Poller.Handler handler) {
        super(process, Kind.WATCH, poller, target);
        this.poller = poller;
        this.target = target;
        this.interest = interest;
        this.handler = handler;
        target.watches.add(this);
    }

    boolean isOn(SimPoller other) {
        return poller == other;
    }

    int ready() {
        return target.readiness() & interest;
    }

    void signal() {
        if (ready() != 0) {
            poller.signal();
        }
    }

    void checkSleep() {
        target.checkSleep();
    }

    void dispatch(int events) {
        handler.ready(events);
    }

    @Override
    public void interest(int events) throws FabricException {
        enter(Call.INTEREST);
        if (events == 0) {
            throw misuse(Call.INTEREST, Errno.EINVAL, "no events");
        }
        interest = events;
        signal();
    }

    @Override
    protected void release() {
        target.watches.remove(this);
        poller.forget(this);
    }
}
