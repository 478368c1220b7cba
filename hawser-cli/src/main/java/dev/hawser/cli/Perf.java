package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Options;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;

/** {@code hawser perf}: runs a {@link Load} against {@code serve}, and reports what the server says it received. */
final class Perf implements Command {
    private enum Kind {
        LATENCY,
        RATE,
        BANDWIDTH
    }

    /** A warm-up in one piece would leave a burst's end unseen by the JIT, which would then recompile in the test. */
    private static final int WARMUP_BURSTS = 20;

    private final Supplier<String> peer;
    private final Supplier<Kind> kind;
    private final Supplier<Optional<Integer>> size;
    private final Supplier<Duration> seconds;
    private final Supplier<Duration> warmup;
    private final Supplier<Duration> timeout;

    Perf(Syntax syntax) {
        peer = syntax.peer();
        kind = syntax.option(
                "--test",
                "latency|rate|bandwidth",
                "latency",
                text -> Parsers.choice(Kind.class, text),
                "What to measure.");
        size = syntax.optional(
                "--size", "BYTES", Parsers::messageSize, "The size of a message. Default: 64, or 64k for bandwidth.");
        seconds = syntax.option("--seconds", "SECONDS", "5", Parsers::positiveSeconds, "How long to measure.");
        warmup = syntax.option("--warmup", "SECONDS", "2", Parsers::seconds, "How long to run before that.");
        timeout = syntax.timeout();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Options options = common.options();
        int bytes = size.get().orElse(kind.get() == Kind.BANDWIDTH ? 64 * 1024 : 64);
        Echoes.checkSize(bytes, options);
        try (Session session = Session.dial(options, peer.get(), report);
                Progress _ = Progress.ofTraffic(true, session.connection())) {
            Connection connection = session.connection();
            Payload payload = Payload.fitting(connection, bytes, Payload.SAMPLED);
            report.key("test", kind.get().name().toLowerCase(Locale.ROOT)).key("size", bytes);
            if (kind.get() == Kind.LATENCY) {
                RoundTrips times = new RoundTrips();
                EchoLoad load = new EchoLoad(connection, payload, times);
                var _ = tally(connection);
                connection.onMessage(load);
                report.key("warmup_messages", warmUp(load));
                times.reset();
                measure(load, report);
                times.addTo(report, bytes);
            } else {
                var _ = Control.ask(connection, Control.SINK, bytes, timeout.get());
                StreamLoad load = new StreamLoad(connection, payload);
                report.key("warmup_messages", warmUp(load));
                measure(load, report);
            }
            session.finish();
        }
    }

    /** Returns how many messages it sent. */
    private long warmUp(Load load) throws IOException, InterruptedException {
        long endNs = System.nanoTime() + warmup.get().toNanos();
        long messages = 0;
        while (System.nanoTime() - endNs < 0) {
            messages += load.run(warmup.get().dividedBy(WARMUP_BURSTS), timeout.get())
                    .messages();
            var _ = tally(load.connection);
        }
        return messages;
    }

    private void measure(Load load, Report report) throws IOException, InterruptedException {
        Control.Tally before = tally(load.connection);
        long startNs = System.nanoTime();
        Load.Burst burst = load.run(seconds.get(), timeout.get());
        // The call queues behind the messages, so the clock runs until the server has checked the last of them.
        Control.Tally after = tally(load.connection);
        long nanos = System.nanoTime() - startNs;
        Control.Tally taken = after.since(before);
        if (taken.messages() != burst.messages()) {
            throw new IOException("the server counted " + taken.messages() + " of " + burst.messages() + " messages");
        }
        report.speed(taken.messages(), taken.bytes(), nanos);
        double here = (double) burst.allocatedBytes() / Math.max(1, burst.messages());
        double there = (double) taken.allocatedBytes() / Math.max(1, burst.messages());
        report.key("heap_bytes_per_message", here).key("server_heap_bytes_per_message", there);
        report.line(
                "heap",
                Report.rounded(here, 2) + " B per message here, " + Report.rounded(there, 2) + " B on the server");
    }

    private Control.Tally tally(Connection connection) throws IOException, InterruptedException {
        return Control.ask(connection, Control.TALLY, 0, timeout.get());
    }
}
