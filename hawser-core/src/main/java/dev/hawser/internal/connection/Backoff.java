package dev.hawser.internal.connection;

/** Exponential backoff: the delay doubles up to a ceiling, and jitter shortens each delay by up to a quarter. */
public final class Backoff {
    /** Losing a path resets the delay only if the path was up this long, so a flapping path keeps backing off. */
    private static final long STABLE_NS = 10_000_000_000L;

    /** How long a path must have been up for its loss to reset the longer hold-down of {@link #afterLossNs}. */
    private static final long HEALTHY_NS = 60_000_000_000L;

    private static final long MAX_HOLD_DOWN_NS = 300_000_000_000L;
    private static final long MAX_SILENT_NS = 60_000_000_000L;
    private static final int OUTAGE_DIVISOR = 16;
    private static final long NEVER = -1;

    private final LoopResources resources;
    private final long firstNs;
    private final long ceilingNs;
    private long nextNs;
    private long gainedNs;
    private long holdDownNs;
    private long silentSinceNs = NEVER;

    private Backoff(LoopResources resources, long firstNs, long ceilingNs) {
        this.resources = resources;
        this.firstNs = firstNs;
        this.ceilingNs = ceilingNs;
        this.nextNs = firstNs;
    }

    /** The ceiling is chosen so that, with one attempt's timeout added, a repaired path is back within 10 s. */
    public static Backoff forPaths(LoopResources resources) {
        return new Backoff(resources, 250_000_000, 4_000_000_000L);
    }

    public static Backoff forLinks(LoopResources resources) {
        return new Backoff(resources, 100_000_000, 5_000_000_000L);
    }

    public long nextNs() {
        long delayNs = jitter(nextNs);
        nextNs = Math.min(2 * nextNs, ceilingNs);
        return delayNs;
    }

    public void reset() {
        nextNs = firstNs;
    }

    /** A path has come up. */
    public void gained() {
        gainedNs = resources.loop().nowNs();
        silentSinceNs = NEVER;
    }

    /** A path that was up has gone. */
    public void lost() {
        if (resources.loop().nowNs() - gainedNs >= STABLE_NS) {
            reset();
        }
    }

    /**
     * Returns the delay after losing an RDMA path that was up. Each loss stalls the connection's data, so the delay
     * doubles up to five minutes for a path that keeps passing its probes and then failing.
     */
    long afterLossNs() {
        lost();
        boolean healthy = holdDownNs == 0 || resources.loop().nowNs() - gainedNs >= HEALTHY_NS;
        holdDownNs = healthy ? firstNs : Math.min(2 * holdDownNs, MAX_HOLD_DOWN_NS);
        return Math.max(nextNs(), jitter(holdDownNs));
    }

    /** Returns the delay after a probe got no answer. It grows with the length of the outage, up to a minute. */
    long afterSilenceNs() {
        long now = resources.loop().nowNs();
        silentSinceNs = silentSinceNs == NEVER ? now : silentSinceNs;
        return Math.max(nextNs(), jitter(Math.min((now - silentSinceNs) / OUTAGE_DIVISOR, MAX_SILENT_NS)));
    }

    /**
     * Returns the delay after either end had no RDMA port to offer. A missing port explains the earlier failures, and
     * asking again is cheap, so this clears the longer delays for losses and unanswered probes.
     */
    long afterRefusalNs() {
        holdDownNs = 0;
        silentSinceNs = NEVER;
        return nextNs();
    }

    private long jitter(long delayNs) {
        return delayNs - Math.floorMod(resources.random(), Math.max(1, delayNs / 4));
    }
}
