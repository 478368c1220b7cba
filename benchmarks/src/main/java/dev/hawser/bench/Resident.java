package dev.hawser.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** A JVM contender's two processes, which start at its first turn and stay until the end. */
final class Resident implements AutoCloseable {
    /** One of the agent's tests.  */
    record Test(Resident resident, String test, int size, Metric metric) implements Contender {
        @Override
        public String name(Site site) {
            return resident.name;
        }

        @Override
        public Sample run(Site site, Settings settings) throws IOException, InterruptedException {
            return resident.run(this, site, settings);
        }

        /** Only then is the loops' heap all that it takes. */
        boolean isOnLoops() {
            return List.of("latency", "stream", "read", "write", "call", "beside-bulk", "four-streams")
                    .contains(test);
        }

        /** Each run of a Spark job has code generated and compiled anew. */
        boolean canSettle() {
            return isTimed() && !test.startsWith("job-");
        }

        /** The others take as long as they take. */
        boolean isTimed() {
            return !test.equals("crowd") && !test.equals("idle") && !resident.library.equals("simulated");
        }
    }

    /** What both ends have done so far. */
    private record Usage(double compileNs, double loopHeapBytes) {
        Usage since(Usage earlier) {
            return new Usage(compileNs - earlier.compileNs, loopHeapBytes - earlier.loopHeapBytes);
        }
    }

    private static final long WARM_UP_RUN_NS = 200_000_000;

    /** The share of a round of tests that the two JITs may still take when the warm-up ends. */
    private static final double QUIET = 0.05;

    /** A run of which they took more than this counts as further warm-up, a few times at most. */
    private static final double SETTLED = 0.01;

    /** G1 takes up to this many jobs to size an executor's heap, and the classes that are loaded decide how many. */
    private static final int JOB_ROUNDS = 6;

    private static final long SETTLE_NS = 50_000_000;
    private static final int MAX_TRIES = 12;

    private final String name;
    private final String library;
    private final Medium medium;
    private final Set<Test> chosen = new LinkedHashSet<>();
    private final List<Child> ends = new ArrayList<>();

    Resident(String name, String library, Medium medium) {
        this.name = name;
        this.library = library;
        this.medium = medium;
    }

    Test test(String test, int size, Metric metric) {
        return new Test(this, test, size, metric);
    }

    /** Has the warm-up include a test. */
    void expect(Test test) {
        chosen.add(test);
    }

    boolean needsUcx() {
        return library.equals("jucx");
    }

    /** Starts and warms the processes, unless that has been done. */
    void prepare(Site site, Settings settings) throws IOException, InterruptedException {
        if (!ends.isEmpty()) {
            return;
        }
        int port = 0;
        if (!library.matches("engine|simulated|spark-.*")) {
            ends.add(site.server().start(command(site, site.server(), settings)));
            port = figure(figures(ends.getFirst(), settings), "port").intValue();
        }
        ends.add(site.client()
                .start(command(site, site.client(), settings, site.server().address(), "" + port)));
        var _ = figures(ends.getLast(), settings);
        boolean canSettle = chosen.stream().anyMatch(Test::canSettle);
        int quietRounds = library.endsWith("-job") ? JOB_ROUNDS : 2;
        long startNs = System.nanoTime();
        for (int quiet = 0;
                quiet < quietRounds
                        && System.nanoTime() - startNs < (mustStayBrief() ? 0.5 : settings.warmup()) * 1e9; ) {
            long roundNs = System.nanoTime();
            Usage before = usage(settings);
            for (Test test : chosen) {
                if (test.isTimed()) {
                    var _ = ask(test, WARM_UP_RUN_NS, settings);
                }
            }
            double jitShare = usage(settings).since(before).compileNs() / (System.nanoTime() - roundNs);
            // Where the JIT never settles, every contender gets the same rounds.
            quiet = jitShare < QUIET || !canSettle ? quiet + 1 : 0;
        }
        System.err.printf(Locale.ROOT, "%s warmed up for %.0f s%n", name, (System.nanoTime() - startNs) / 1e9);
        setPaused(true);
    }

    @Override
    public void close() {
        ends.forEach(Child::close);
        ends.clear();
    }

    private Contender.Sample run(Test test, Site site, Settings settings) throws IOException, InterruptedException {
        Map<String, Double> extras;
        double heap;
        int tries = 0;
        setPaused(false);
        if (medium.isLocal() && test.canSettle()) {
            // The two processes need a moment to settle on their cores.
            var _ = ask(test, SETTLE_NS, settings);
        } else if (hasHeartbeats()) {
            // Those that fell due during the pause come at once.
            var _ = ask(test, 20 * SETTLE_NS, settings);
        }
        long loopbackBytes = site.loopbackBytes();
        do {
            Usage before = usage(settings);
            long startNs = System.nanoTime();
            extras = ask(test, Math.round(settings.seconds() * 1e9), settings);
            Usage used = usage(settings).since(before);
            heap = used.loopHeapBytes();
            extras.put("jit_share", used.compileNs() / (System.nanoTime() - startNs));
        } while (test.canSettle() && !mustStayBrief() && figure(extras, "jit_share") > SETTLED && ++tries < MAX_TRIES);
        setPaused(true);
        long operations = figure(extras, "operations").longValue();
        if (medium.isLocal() && test.isTimed() && site.loopbackBytes() - loopbackBytes > operations * test.size / 2) {
            throw new IOException("the data of " + name + " took TCP");
        }
        double value = test.metric.of(figure(extras, "per_second"), test.size);
        extras.keySet().removeAll(List.of("operations", "per_second"));
        if (library.startsWith("hawser") && test.isOnLoops()) {
            extras.put("heap_bytes", heap / operations);
        }
        long packets = test.metric.lowerIsBetter() ? operations : site.packetsFor(operations, test.size);
        return new Contender.Sample(value, medium == Medium.RDMA ? packets : 0, extras);
    }

    /** A crowd's heartbeats would slow the other contenders too. */
    private boolean hasHeartbeats() {
        return chosen.stream().anyMatch(test -> test.test.equals("among-idle"));
    }

    /**
     * UCX 1.18 crashes on the events of a closed Soft-RoCE queue pair. Without them it never destroys one, which saves it
     * time but lasts only some hundreds of connections. Nearly all of that time is spent in C, so it needs no warm-up.
     */
    private boolean mustStayBrief() {
        return needsUcx() && chosen.stream().anyMatch(test -> test.test.equals("connect"));
    }

    /** Processes that spin would take the cores from the contender whose turn it is. */
    private void setPaused(boolean paused) throws IOException, InterruptedException {
        for (Child end : medium == Medium.LOCAL || hasHeartbeats() ? ends : List.<Child>of()) {
            end.setPaused(paused);
        }
    }

    private List<String> command(Site site, Site.End end, Settings settings, String... server) {
        if (library.startsWith("spark-")) {
            return SparkCases.command(library, medium, settings);
        }
        List<String> command = new ArrayList<>(List.of("env"));
        if (needsUcx() && medium.isLocal()) {
            command.addAll(List.of(
                    "LD_LIBRARY_PATH=" + Path.of(settings.ucx(), "lib"),
                    "UCX_TLS=sm,tcp",
                    "UCX_NET_DEVICES=lo",
                    "UCX_LOG_FILE=stderr",
                    "UCX_ERROR_SIGNALS="));
        } else if (needsUcx()) {
            command.addAll(List.of(
                    "LD_LIBRARY_PATH=" + Path.of(settings.ucx(), "lib"),
                    "UCX_NET_DEVICES=" + end.device() + ":1," + end.netInterface(),
                    "UCX_IB_GID_INDEX=" + end.gidIndex(),
                    "UCX_IB_PATH_MTU=" + site.mtu(),
                    "UCX_LOG_FILE=stderr",
                    // The JVM has its own use for SIGSEGV.
                    "UCX_ERROR_SIGNALS="));
            if (mustStayBrief()) {
                command.add("UCX_IB_ASYNC_EVENTS=n");
            }
            command.addAll(settings.ucxOptions());
        }
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-XX:+UseSerialGC",
                "-XX:-UseDynamicNumberOfCompilerThreads",
                "-XX:-UsePerfData",
                "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                "-Dbench.touch=" + medium.isLocal()));
        if (library.startsWith("flight")) {
            command.addAll(List.of("--add-opens=java.base/java.nio=ALL-UNNAMED", "-Dio.netty.noUnsafe=false"));
        }
        command.addAll(settings.javaOptions());
        command.addAll(List.of(
                "-cp", System.getProperty("java.class.path"), "dev.hawser.bench.agent.Agent", library, end.address()));
        command.addAll(List.of(server));
        command.addAll(List.of(
                "transport=" + medium.transport,
                "wait=" + medium.waitMode(site),
                "mtu=" + site.mtu(),
                "max-per-address=16384"));
        // Both ends load the RDMA libraries during the first handshake, perhaps on one CPU.
        command.addAll(List.of("handshake-timeout=60s", "upgrade-timeout=30s"));
        command.addAll(settings.options());
        return command;
    }

    private Map<String, Double> ask(Test test, long nanos, Settings settings) throws IOException, InterruptedException {
        ends.getLast().tell(test.test + " " + test.size + " " + nanos);
        try {
            return figures(ends.getLast(), settings);
        } catch (IOException e) {
            throw new IOException(
                    e.getMessage() + "Its server said:\n" + ends.getFirst().errors(), e);
        }
    }

    private Usage usage(Settings settings) throws IOException, InterruptedException {
        double compileNs = 0;
        double heap = 0;
        for (Child end : ends) {
            end.tell("");
            Map<String, Double> figures = figures(end, settings);
            compileNs += figure(figures, "compile_ns");
            heap += figure(figures, "loop_heap_bytes");
        }
        return new Usage(compileNs, heap);
    }

    private static Map<String, Double> figures(Child end, Settings settings) throws IOException, InterruptedException {
        Map<String, Double> figures = new LinkedHashMap<>();
        String line = end.nextLine(settings.limit());
        for (String pair : line.split(" ", -1)) {
            if (!pair.matches("\\w+=[-+.0-9E]+")) {
                // A JVM that has crashed needs time to write its report.
                throw new IOException("an agent said: " + line + "\n" + end.finish(settings.limit()));
            }
            figures.put(pair.substring(0, pair.indexOf('=')), Double.valueOf(pair.substring(pair.indexOf('=') + 1)));
        }
        return figures;
    }

    private static Double figure(Map<String, Double> figures, String key) {
        return Objects.requireNonNull(figures.get(key), key);
    }
}
