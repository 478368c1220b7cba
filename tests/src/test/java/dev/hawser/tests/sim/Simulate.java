package dev.hawser.tests.sim;

import dev.hawser.testkit.sim.SimulationFailure;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The command behind {@code tools/simulate}. */
public final class Simulate {
    private static final String USAGE = """
            usage: tools/simulate [--runs N] [--from SEED]   run N seeds (default 10000, from 1)
                   tools/simulate --seed SEED                replay one, and print its whole trace
            From seed 1000000000 on, all nodes are on one host and share memory.
            From seed 2000000000 on, a client calls servers that fail, drain and restart.""";
    private static final int MAX_FAILURES = 20;
    private static final long REPORT_EVERY = 50_000;

    private Simulate() {}

    public static void main(String[] arguments) {
        Map<String, Long> given = new HashMap<>();
        for (int i = 0; i < arguments.length; i += 2) {
            if (!List.of("--runs", "--from", "--seed").contains(arguments[i])
                    || i + 1 == arguments.length
                    || !arguments[i + 1].matches("\\d{1,18}")) {
                System.err.println("simulate: '" + arguments[i] + "' is not an option followed by a number\n" + USAGE);
                System.exit(2);
            }
            given.put(arguments[i], Long.valueOf(arguments[i + 1]));
        }
        boolean passed = given.containsKey("--seed")
                ? replay(given.get("--seed"))
                : runMany(given.getOrDefault("--from", 1L), given.getOrDefault("--runs", 10_000L));
        System.exit(passed ? 0 : 1);
    }

    private static boolean replay(long seed) {
        try {
            System.out.print(RandomRun.run(seed, true));
            System.out.println("seed " + seed + " passed");
            return true;
        } catch (SimulationFailure e) {
            e.printStackTrace(System.out);
            System.out.println("seed " + seed + " FAILED: " + e.reason());
            return false;
        }
    }

    private static boolean runMany(long first, long runs) {
        long startNs = System.nanoTime();
        long done = 0;
        int failures = 0;
        while (done < runs && failures < MAX_FAILURES) {
            long seed = first + done++;
            try {
                RandomRun.run(seed, false);
            } catch (SimulationFailure e) {
                failures++;
                System.out.println("seed " + seed + " FAILED: " + e.reason());
            }
            if (done % REPORT_EVERY == 0 && done < runs) {
                System.err.println(done + " of " + runs + " runs, " + failures + " failed");
            }
        }
        double seconds = (System.nanoTime() - startNs) / 1e9;
        System.out.printf(Locale.ROOT, "%d runs from seed %d in %.1f s: %d failed%n", done, first, seconds, failures);
        if (failures > 0) {
            System.out.println("Replay one with --seed, and add it to failed-seeds.txt once it is fixed.");
        }
        return failures == 0;
    }
}
