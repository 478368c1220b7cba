package dev.hawser.internal.connection;

/** Delays between attempts, which double up to a ceiling, less up to a quarter at random. */
public final class Backoff {
    /** A path must have lasted this long before its loss is retried promptly, so that a flapping one is not. */
    private static final long STABLE_NS = 10_000_000_000L;

    /** The same for {@link #afterLossNs}, whose delays grow much further. */
    private static final long HEALTHY_NS = 60_000_000_000L;

    private static final long MAX_HOLD_DOWN_NS = 300_000_000_000L;
    private static final long MAX_SILENT_NS = 60_000_000_000L;
    private static final int SILENCE_SHARE = 16;
    private static final long NEVER = -1;

    private final LoopResources resources;
    private final long firstNs;
    private final long lastNs;
    private long nextNs;
    private long gainedNs;
    private long holdDownNs;
    private long silentSinceNs = NEVER;

    private Backoff(LoopResources resources, long firstNs, long lastNs) {
        this.resources = resources;
        this.firstNs = firstNs;
        this.lastNs = lastNs;
        this.nextNs = firstNs;
    }

    /** The ceiling and an attempt's own deadline together bring a repaired path back within 10 s. */
    public static Backoff forPaths(LoopResources resources) {
        return new Backoff(resources, 250_000_000, 4_000_000_000L);
    }

    public static Backoff forLinks(LoopResources resources) {
        return new Backoff(resources, 100_000_000, 5_000_000_000L);
    }

    public long nextNs() {
        long delayNs = jitter(nextNs);
        nextNs = Math.min(2 * nextNs, lastNs);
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
     * Returns the delay after an RDMA path that was up has gone. Each loss stalls the connection's data, so for a path that
     * keeps passing its probes and then failing, the delay doubles up to five minutes.
     */
    long afterLossNs() {
        lost();
        boolean healthy = holdDownNs == 0 || resources.loop().nowNs() - gainedNs >= HEALTHY_NS;
        holdDownNs = healthy ? firstNs : Math.min(2 * holdDownNs, MAX_HOLD_DOWN_NS);
        return Math.max(nextNs(), jitter(holdDownNs));
    }

    /** Returns the delay after a probe did not cross. It grows with the length of the outage, up to a minute. */
    long afterSilenceNs() {
        long now = resources.loop().nowNs();
        silentSinceNs = silentSinceNs == NEVER ? now : silentSinceNs;
        return Math.max(nextNs(), jitter(Math.min((now - silentSinceNs) / SILENCE_SHARE, MAX_SILENT_NS)));
    }

    /** Returns the delay after an end had no port to offer. That explains the failures so far, and is cheap to ask again. */
    long afterRefusalNs() {
        holdDownNs = 0;
        silentSinceNs = NEVER;
        return nextNs();
    }

    private long jitter(long delayNs) {
        return delayNs - Math.floorMod(resources.random(), Math.max(1, delayNs / 4));
    }
}
