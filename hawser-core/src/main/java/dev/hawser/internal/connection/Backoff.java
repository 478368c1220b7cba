package dev.hawser.internal.connection;

/** Delays between attempts, which double up to a ceiling, less up to a quarter at random. */
public final class Backoff {
    /** A path must have lasted this long before its loss is retried promptly, so that a flapping one is not. */
    private static final long STABLE_NS = 10_000_000_000L;

    private final Site site;
    private final long firstNs;
    private final long lastNs;
    private long nextNs;
    private long gainedNs;

    private Backoff(Site site, long firstNs, long lastNs) {
        this.site = site;
        this.firstNs = firstNs;
        this.lastNs = lastNs;
        this.nextNs = firstNs;
    }

    /** The ceiling and an attempt's own deadline together bring a repaired path back within 10 s. */
    public static Backoff forPaths(Site site) {
        return new Backoff(site, 250_000_000, 4_000_000_000L);
    }

    public static Backoff forLinks(Site site) {
        return new Backoff(site, 100_000_000, 5_000_000_000L);
    }

    public long nextNs() {
        long delayNs = nextNs - Math.floorMod(site.random(), nextNs / 4);
        nextNs = Math.min(2 * nextNs, lastNs);
        return delayNs;
    }

    public void reset() {
        nextNs = firstNs;
    }

    /** A path has come up. */
    public void gained() {
        gainedNs = site.loop().nowNs();
    }

    /** A path that was up has gone. */
    public void lost() {
        if (site.loop().nowNs() - gainedNs >= STABLE_NS) {
            reset();
        }
    }
}
