package dev.hawser.testkit.sim.os;

/** A process's use of one resource, and its limit. */
public final class Limit {
    private long maximum = Long.MAX_VALUE;
    private long used;

    Limit() {}

    public void set(long newMaximum) {
        maximum = newMaximum;
    }

    public long maximum() {
        return maximum;
    }

    public long used() {
        return used;
    }

    public boolean allows(long more) {
        return more <= maximum - used;
    }

    public void add(long amount) {
        used += amount;
    }
}
