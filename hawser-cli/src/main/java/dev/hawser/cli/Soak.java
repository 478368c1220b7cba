package dev.hawser.cli;

import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Resource;
import dev.hawser.internal.text.Units;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** {@code hawser soak}: runs many {@link Cycle}s on one node, and checks that they leave nothing open. */
final class Soak implements Command {
    /** How many cycles at the start and at the end are compared for speed. */
    private static final int SAMPLE = 100;

    private final Supplier<String> peer;
    private final Supplier<Long> cycles;
    private final Supplier<Optional<Long>> seed;
    private final Supplier<Duration> timeout;

    Soak(Syntax syntax) {
        peer = syntax.peer();
        cycles = syntax.option("--cycles", "N", "1000", Parsers::count, "How many connections.");
        seed = syntax.optional("--seed", "N", Parsers::number, "Repeats an earlier run's choices. Default: random.");
        timeout = syntax.timeout();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Options options = common.options();
        long chosenSeed = seed.get().orElseGet(() -> (long) new SplittableRandom().nextInt(Integer.MAX_VALUE));
        report.key("seed", chosenSeed).line("seed", Long.toString(chosenSeed));
        Duration patience = options.get(Option.IDLE_TRIM).multipliedBy(2).plus(options.get(Option.CLOSE_TIMEOUT));
        try (Node node = Node.open(options)) {
            Set<Long> own = Ledger.entries(node).stream().map(Resource::id).collect(Collectors.toSet());
            Cycle cycle = new Cycle(node, peer.get(), timeout.get(), new SplittableRandom(chosenSeed));
            // A first connection makes the JVM and the libraries open what they keep permanently.
            cycle.run(Cycle.Ending.HALF_CLOSE).ifPresent(report::transport);
            var _ = settle(node, own, patience);
            int descriptorsBefore = descriptors();

            runCycles(cycle, report);

            report.key("fallbacks", node.count(Counter.FALLBACKS));
            List<Resource> left = settle(node, own, patience);
            int descriptors = Math.max(0, descriptors() - descriptorsBefore);
            report.stillOpen(
                    left.size() + descriptors,
                    (left.isEmpty() ? "" : Ledger.summary(left) + ", ") + descriptors + " more file descriptors");
        }
    }

    private void runCycles(Cycle cycle, Report report) throws IOException, InterruptedException {
        long total = cycles.get();
        long[] firstNs = new long[(int) Math.min(SAMPLE, total)];
        long[] lastNs = new long[firstNs.length];
        AtomicLong done = new AtomicLong();
        long startNs = System.nanoTime();
        try (Progress _ = Progress.of(() -> "cycle " + done.get() + " of " + total)) {
            for (long i = 0; i < total; i = done.incrementAndGet()) {
                Cycle.Ending ending = cycle.pickEnding();
                long cycleStartNs = System.nanoTime();
                try {
                    cycle.run(ending).ifPresent(report::transport);
                } catch (IOException e) {
                    throw new IOException("cycle " + (i + 1) + " (" + ending + "): " + e.getMessage(), e);
                }
                long nanos = System.nanoTime() - cycleStartNs;
                lastNs[(int) (i % lastNs.length)] = nanos;
                if (i < firstNs.length) {
                    firstNs[(int) i] = nanos;
                }
            }
        } finally {
            report.key("cycles", done.get());
        }
        long nanos = System.nanoTime() - startNs;
        report.key("seconds", nanos / 1e9)
                .key("first_cycles_p50_us", median(firstNs) / 1e3)
                .key("last_cycles_p50_us", median(lastNs) / 1e3);
        report.line("cycles", total + " in " + Units.time(nanos));
        report.line(
                "cycle time",
                "p50 " + Units.time(median(firstNs)) + " in the first " + firstNs.length + ", "
                        + Units.time(median(lastNs)) + " in the last");
    }

    /** Waits for aborts to finish and idle pools to go, and returns what is left beside the node's own entries. */
    private static List<Resource> settle(Node node, Set<Long> own, Duration patience) throws InterruptedException {
        long deadlineNs = System.nanoTime() + patience.toNanos();
        while (true) {
            List<Resource> left = Ledger.entries(node).stream()
                    .filter(entry -> !own.contains(entry.id()))
                    .toList();
            if (left.isEmpty() || System.nanoTime() - deadlineNs >= 0) {
                return left;
            }
            Thread.sleep(50);
        }
    }

    /** Counts the open descriptors in /proc, independently of the owner tree. Returns 0 where there is no /proc. */
    private static int descriptors() {
        String[] open = new File("/proc/self/fd").list();
        return open == null ? 0 : open.length;
    }

    private static long median(long[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
