package dev.hawser.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
        description = {
            "Measures Hawser beside its peers. By default it runs on Soft-RoCE under the guest's instruction clock, where a busy second takes about seven real ones.",
            "'bench --jmh [JMH OPTION]...' measures the engine and a foreign call on this machine instead."
        })
public final class Bench implements Callable<Integer> {
    @Option(names = "--case", split = ",", paramLabel = "NAME", description = "What to run. A name may end in *.")
    List<String> names = List.of("*");

    @Option(
            names = "--shm",
            description =
                    "Run the cases for shared memory, on this host. It needs two idle cores, and many short repeats.")
    boolean shm;

    @Option(
            names = "--models",
            description = "Run the cases for large messages on simulated links and on the null device, on this host.")
    boolean models;

    @Option(names = "--spark", description = "Run the cases for Spark's shuffle, on this host. It fetches Spark.")
    boolean spark;

    @Option(names = "--repeats", paramLabel = "N", description = "Runs of each contender in each case.")
    int repeats = 3;

    @Option(names = "--starts", paramLabel = "N", description = "Take the repeats this many times, on new JVMs.")
    int starts = 1;

    @Option(names = "--seconds", paramLabel = "SECONDS", description = "The measured length of a run.")
    double seconds = 1;

    @Option(
            names = "--warmup",
            paramLabel = "SECONDS",
            description = "The longest that a JVM runs first. It stops sooner once its JIT has gone quiet.")
    double warmup = 120;

    @Option(
            names = "--spin",
            description =
                    "Have all contenders poll instead of sleep. The guest then has two CPUs and a real clock: use many repeats.")
    boolean spin;

    @Option(
            names = "--client",
            paramLabel = "ADDRESS",
            description = "Run on real hosts, from this address of this one.")
    String client = "";

    @Option(names = "--server", paramLabel = "ADDRESS", description = "The other host's address.")
    String server = "";

    @Option(
            names = "--server-shell",
            paramLabel = "COMMAND",
            description =
                    "What runs a command there, such as 'ssh HOST'. That host needs the JDK, this checkout, UCX and the C tools at the same paths.")
    String serverShell = "";

    @Option(names = "--mtu", paramLabel = "BYTES", description = "The path MTU, which both ports must allow.")
    int mtu = 4096;

    @Option(names = "--chart", paramLabel = "FILE", description = "Draw the ratios as SVG.")
    String chart = "";

    @Option(names = "--option", paramLabel = "NAME=VALUE", description = "An option for both of Hawser's ends.")
    List<String> options = new ArrayList<>();

    @Option(names = "--java-option", paramLabel = "FLAG", description = "A flag for every contender's JVM.")
    List<String> javaOptions = new ArrayList<>();

    @Option(
            names = "--ucx-option",
            paramLabel = "NAME=VALUE",
            description = "UCX's settings. The defaults suit Soft-RoCE.")
    List<String> ucxOptions = new ArrayList<>(List.of("UCX_TLS=rc_verbs,tcp:aux"));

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
        List<Case> all = spark ? SparkCases.all() : models ? ModelCases.all() : shm ? LocalCases.all() : Cases.all();
        if (!names.stream().allMatch(name -> all.stream().anyMatch(each -> matches(name, each)))) {
            return wrong("the cases are " + all.stream().map(Case::name).toList());
        }
        if (!(starts > 0 && repeats > 0 && seconds > 0 && warmup >= 0)) {
            return wrong("--starts, --repeats and --seconds must be above 0, and --warmup at least 0");
        }
        if (client.isEmpty() != server.isEmpty()) {
            return wrong("--client and --server go together");
        }
        String ucx = System.getProperty("hawser.ucx", "");
        List<Case> chosen = all.stream()
                .filter(each -> names.stream().anyMatch(name -> matches(name, each)))
                .map(each -> ucx.isEmpty() ? each.withoutUcx() : each)
                .toList();
        try {
            if (!onlyCheckArguments) {
                measure(
                        chosen,
                        site(),
                        new Settings(starts, repeats, seconds, warmup, options, javaOptions, ucx, ucxOptions));
            }
            return 0;
        } catch (IOException | IllegalArgumentException e) {
            System.err.println("bench: " + e.getMessage());
            return 1;
        }
    }

    private static boolean matches(String name, Case candidate) {
        return name.endsWith("*")
                ? candidate.name().startsWith(name.substring(0, name.length() - 1))
                : candidate.name().equals(name);
    }

    private static int wrong(String why) {
        System.err.println("bench: " + why);
        return 2;
    }

    private Site site() throws IOException, InterruptedException {
        int cpus = Runtime.getRuntime().availableProcessors();
        String how = " with " + cpus + (cpus == 1 ? " CPU, " : " CPUs, ") + (spin ? "spinning" : "sleeping");
        List<String> shell =
                serverShell.isBlank() ? List.of() : List.of(serverShell.strip().split(" +", -1));
        if (shm || models || spark) {
            Site.End loopback = new Site.End("127.0.0.1", "", 0, "lo", List.of());
            return new Site(
                    (models
                                    ? "No device: simulated links, and the null device, on a host with "
                                    : "Two processes on a host with ")
                            + cpus + " CPUs",
                    loopback,
                    loopback,
                    mtu,
                    true);
        }
        if (!client.isEmpty()) {
            Site.End here = Site.End.find(client, List.of());
            return new Site(
                    (here.device().isEmpty() ? "A host" : here.device()) + how,
                    Site.End.find(server, shell),
                    here,
                    mtu,
                    spin);
        }
        if (!"rxe".equals(System.getenv("RDMA_GUEST"))) {
            throw new IOException(
                    "without --client and --server this runs in the Soft-RoCE guest: start it with ./bench");
        }
        return new Site(
                "Software device: Soft-RoCE in an emulated guest" + how,
                Site.End.find("10.77.0.1", shell),
                Site.End.find("10.77.0.2", List.of()),
                mtu,
                spin);
    }

    private void measure(List<Case> chosen, Site site, Settings settings) throws IOException, InterruptedException {
        List<Resident.Test> tests =
                chosen.stream().flatMap(each -> each.residentTests().stream()).toList();
        tests.forEach(test -> test.resident().expect(test));
        List<Turns> turns =
                chosen.stream().map(each -> new Turns(each, site, settings)).toList();
        try {
            for (int start = 0; start < settings.starts(); start++) {
                tests.forEach(test -> test.resident().close());
                for (Turns each : turns) {
                    each.take();
                }
            }
        } finally {
            tests.forEach(test -> test.resident().close());
            // What was measured before a failure is still worth having.
            Results results = results(site, settings, turns);
            System.out.println("\n" + results.table() + "\n" + results.json());
        }
        if (!chart.isEmpty()) {
            Files.writeString(Path.of(chart), Chart.of(results(site, settings, turns)));
        }
    }

    private static Results results(Site site, Settings settings, List<Turns> turns) {
        return new Results(
                site,
                settings,
                turns.stream().flatMap(each -> each.comparison().stream()).toList());
    }
}
