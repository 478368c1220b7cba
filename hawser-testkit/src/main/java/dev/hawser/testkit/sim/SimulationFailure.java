package dev.hawser.testkit.sim;

import dev.hawser.testkit.sim.os.Trace;

/** A failed run. The message has the seed and the end of the trace. */
public final class SimulationFailure extends AssertionError {
    private static final long serialVersionUID = 1;

    private final String reason;

    SimulationFailure(long seed, String reason, Trace trace) {
        super("seed " + seed + ": " + reason + "\n" + trace);
        this.reason = reason;
    }

    /** Returns what went wrong, without the trace. */
    public String reason() {
        return reason;
    }
}
