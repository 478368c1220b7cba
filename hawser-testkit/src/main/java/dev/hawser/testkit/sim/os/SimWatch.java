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

    /** Whether its poller has it among those that may be ready. */
    boolean listed;

    /** Whether nothing has happened to the handle since an edge was last reported. */
    private boolean reported;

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
        return reported ? 0 : target.readiness() & interest;
    }

    void signal() {
        reported = false;
        if (ready() != 0) {
            poller.signal(this);
        }
    }

    void checkSleep() {
        target.checkSleep();
    }

    void dispatch(int events) {
        reported = (interest & Poller.EDGES) != 0;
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
