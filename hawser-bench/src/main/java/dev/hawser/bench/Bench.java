package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the chosen cases in turns, and prints a table and then one line of JSON. */
@Command(
        name = "bench",
        sortOptions = false,
        showDefaultValues = true,
        description =
                "Measures Hawser beside the C tools, on Soft-RoCE under the guest's instruction clock. Times are on that clock, where a busy second takes about six real ones.")
public final class Bench implements Callable<Integer> {
    private static final String IDLE = "idle";

    @Option(names = "--case", split = ",", paramLabel = "NAME", description = "What to run.")
    List<String> names = Cases.namesAnd(IDLE);

    @Option(names = "--repeats", paramLabel = "N", description = "Runs of each contender in each case.")
    int repeats = 3;

    @Option(names = "--seconds", paramLabel = "SECONDS", description = "The measured length of a run.")
    double seconds = 2;

    @Option(
            names = "--warmup",
            paramLabel = "SECONDS",
            description = "How long a JVM runs before that. On one CPU, the two JITs need about 25 s.")
    double warmup = 30;

    @Option(names = "--idle-seconds", paramLabel = "SECONDS", description = "How long an idle node is watched.")
    double idleSeconds = 20;

    @Option(names = "--option", paramLabel = "NAME=VALUE", description = "An option for both of Hawser's ends.")
    List<String> options = new ArrayList<>();

    @Option(names = "--check-arguments", hidden = true)
    boolean onlyCheckArguments;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    private Bench() {}

    /** Exits with 0 once everything was measured, whether or not the targets were met. */
    public static void main(String[] args) {
        System.exit(new CommandLine(new Bench()).execute(args));
    }

    @Override
    public Integer call() throws InterruptedException {
        if (!Cases.namesAnd(IDLE).containsAll(names)) {
            System.err.println("bench: the cases are " + Cases.namesAnd(IDLE));
            return 2;
        }
        if (!(repeats > 0 && seconds > 0 && warmup >= 0 && idleSeconds > 0)) {
            System.err.println(
                    "bench: --repeats, --seconds and --idle-seconds must be above 0, and --warmup at least 0");
            return 2;
        }
        try {
            if (!onlyCheckArguments) {
                measure(Site.inGuest(), new Settings(repeats, seconds, warmup, options));
            }
            return 0;
        } catch (IOException e) {
            System.err.println("bench: " + e.getMessage());
            return 1;
        }
    }

    private void measure(Site site, Settings settings) throws IOException, InterruptedException {
        List<Comparison> comparisons = new ArrayList<>();
        for (Case chosen : Cases.all()) {
            if (names.contains(chosen.name())) {
                comparisons.add(Comparison.run(chosen, site, settings));
            }
        }
        IdleNode.Result idle = names.contains(IDLE) ? IdleNode.watch(site, settings, idleSeconds) : null;
        Results results = new Results(site, settings, comparisons, idle);
        System.out.println("\n" + results.table() + "\n" + results.json());
    }
}
