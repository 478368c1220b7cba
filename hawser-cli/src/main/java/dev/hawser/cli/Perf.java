package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Options;
import dev.hawser.internal.text.Units;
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
        BANDWIDTH,
        READ,
        WRITE
    }

    /**
     * The warm-up runs as many bursts, so that the JIT sees the code that ends a burst. Otherwise it would recompile
     * during the measurement.
     */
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
                "latency|rate|bandwidth|read|write",
                "latency",
                text -> Parsers.choice(Kind.class, text),
                "What to measure.");
        size = syntax.optional(
                "--size",
                "BYTES",
                Parsers::messageSize,
                "The size of a message or a transfer. Default: 64; 64k for bandwidth; 1M for read and write.");
        seconds = syntax.option("--seconds", "SECONDS", "5", Parsers::positiveSeconds, "How long to measure.");
        warmup = syntax.option("--warmup", "SECONDS", "2", Parsers::seconds, "How long to run before that.");
        timeout = syntax.timeout();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Options options = common.options();
        boolean remote = kind.get() == Kind.READ || kind.get() == Kind.WRITE;
        int bytes = size.get().orElse(remote ? 1 << 20 : kind.get() == Kind.BANDWIDTH ? 64 * 1024 : 64);
        if (!remote) {
            Echoes.checkSize(bytes, options);
        } else if (bytes < 1 || bytes > ExposedRegions.MAX_EACH / 2) {
            throw new UsageException(
                    "--size of a transfer must be from 1 B to " + Units.size(ExposedRegions.MAX_EACH / 2));
        }
        try (Session session = Session.dial(options, peer.get(), report);
                Progress _ = Progress.ofTraffic(true, session.connection()::count)) {
            report.key("test", kind.get().name().toLowerCase(Locale.ROOT)).key("size", bytes);
            if (remote) {
                transfer(session, bytes, report);
            } else {
                send(session.connection(), bytes, report);
            }
            session.finish();
        }
    }

    private void send(Connection connection, int bytes, Report report) throws IOException, InterruptedException {
        Payload payload = Payload.fitting(connection, bytes, Payload.SAMPLED);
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
    }

    /**
     * Measures remote reads or writes. The server's application takes no part, so each transfer is confirmed by its
     * own completion.
     */
    private void transfer(Session session, int bytes, Report report) throws IOException, InterruptedException {
        Connection connection = session.connection();
        TransferLoad load = new TransferLoad(session, kind.get() == Kind.WRITE, bytes, timeout.get());
        report.key("warmup_messages", warmUp(load));
        long framesBefore = connection.count(Counter.FRAMES_SENT);
        long copiedBefore = connection.count(Counter.REMOTE_BYTES_COPIED);
        long startNs = System.nanoTime();
        Load.Burst burst = load.run(seconds.get(), timeout.get());
        report.speed(burst.messages(), burst.messages() * bytes, System.nanoTime() - startNs);
        long frames = connection.count(Counter.FRAMES_SENT) - framesBefore;
        long copied = connection.count(Counter.REMOTE_BYTES_COPIED) - copiedBefore;
        report.key("frames_sent", frames).key("copied_bytes", copied);
        report.key("heap_bytes_per_message", (double) burst.allocatedBytes() / burst.messages());
        report.line(
                "one-sided",
                copied == 0
                        ? "all of it, with " + frames + " frames sent"
                        : Units.size(copied) + " were copied by the server's loop instead");
        load.verify();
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
