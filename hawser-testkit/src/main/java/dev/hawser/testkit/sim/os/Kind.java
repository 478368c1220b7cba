package dev.hawser.testkit.sim.os;

import java.util.Locale;

/** The kinds of handle that a process can hold. */
public enum Kind {
    MEMORY(Call.FREE, 0),
    HOLD(Call.RELEASE_HOLD, 0),
    POLLER(Call.CLOSE, 2),
    WATCH(Call.UNWATCH, 0),
    SOCKET(Call.CLOSE, 1),
    LISTENER(Call.CLOSE, 1),
    FILE(Call.CLOSE, 1),
    UNIX_SOCKET(Call.CLOSE, 1),
    UNIX_LISTENER(Call.CLOSE, 1),
    SHARED_MEMORY(Call.FREE, 0),
    CONTEXT(Call.CLOSE_DEVICE, 2),
    DOMAIN(Call.FREE_DOMAIN, 0),
    CHANNEL(Call.DESTROY_CHANNEL, 1),
    COMPLETION_QUEUE(Call.DESTROY_COMPLETION_QUEUE, 0),
    REGION(Call.DEREGISTER, 0),
    ON_DEMAND_REGION(Call.DEREGISTER, 0),
    WINDOW(Call.FREE_WINDOW, 0),
    QUEUE_PAIR(Call.DESTROY_QUEUE_PAIR, 0),
    CM_CHANNEL(Call.CLOSE, 1),
    CM_LISTENER(Call.CM_DESTROY, 0),
    CM_ID(Call.CM_DESTROY, 0);

    final Call closing;
    final int descriptors;

    Kind(Call closing, int descriptors) {
        this.closing = closing;
        this.descriptors = descriptors;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
