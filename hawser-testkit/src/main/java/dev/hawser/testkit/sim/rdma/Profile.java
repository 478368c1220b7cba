package dev.hawser.testkit.sim.rdma;

import java.util.List;

/**
 * The limits and features of one model of device.
 *
 * @param software whether it is a kernel module: it leaves a destroyed queue pair's completions in the queue, does not
 *     pin its rings, takes time between the check of a remote key and the copy, and is removed without an event
 */
public record Profile(
        String driver,
        Link link,
        int inlineBytes,
        int scatterEntries,
        int reads,
        int maxCompletions,
        boolean software,
        boolean windows,
        boolean onDemandPaging) {
    /** How a device's packets are addressed. */
    public enum Link {
        INFINIBAND,
        ROCE,
        IWARP
    }

    public static final Profile MLX5 = new Profile("mlx5", Link.ROCE, 828, 30, 16, 4_194_303, false, true, true);
    public static final Profile MLX5_INFINIBAND =
            new Profile("mlx5", Link.INFINIBAND, 828, 30, 16, 4_194_303, false, true, true);
    public static final Profile IRDMA = new Profile("irdma", Link.ROCE, 101, 13, 127, 1_048_574, false, false, false);
    public static final Profile IRDMA_GEN1 = new Profile("irdma", Link.ROCE, 48, 3, 63, 1_048_574, false, false, false);
    public static final Profile IRDMA_IWARP =
            new Profile("irdma", Link.IWARP, 101, 13, 127, 1_048_574, false, false, false);
    public static final Profile BNXT_RE = new Profile("bnxt_re", Link.ROCE, 96, 6, 126, 1_048_575, false, false, false);
    public static final Profile RXE = new Profile("rxe", Link.ROCE, 512, 32, 128, 32_767, true, true, false);
    public static final Profile SIW = new Profile("siw", Link.IWARP, 80, 6, 128, 3_276_800, true, false, false);

    public static List<Profile> all() {
        return List.of(MLX5, MLX5_INFINIBAND, IRDMA, IRDMA_GEN1, IRDMA_IWARP, BNXT_RE, RXE, SIW);
    }

    public Profile withInlineBytes(int bytes) {
        return new Profile(
                driver, link, bytes, scatterEntries, reads, maxCompletions, software, windows, onDemandPaging);
    }

    public Profile withMaxCompletions(int entries) {
        return new Profile(
                driver, link, inlineBytes, scatterEntries, reads, entries, software, windows, onDemandPaging);
    }

    public Profile withWindows(boolean present) {
        return new Profile(
                driver, link, inlineBytes, scatterEntries, reads, maxCompletions, software, present, onDemandPaging);
    }

    @Override
    public String toString() {
        return driver + " on " + link + ", " + inlineBytes + " bytes inline";
    }
}
