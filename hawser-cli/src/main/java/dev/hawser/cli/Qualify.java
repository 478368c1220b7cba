package dev.hawser.cli;

import com.google.gson.JsonArray;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SetupMode;
import dev.hawser.TransportMode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * {@code hawser qualify}: runs each of the {@link Trials} on a connection of its own that requires RDMA, measures the speed, and reports it all beside both hosts' hardware. A trial that fails does not stop the others.
 */
final class Qualify implements Command {
    private interface Trial {
        /** Returns what it has shown. */
        String run(Trials trials) throws IOException, InterruptedException;
    }

    private final Supplier<String> peer;
    private final Supplier<Duration> seconds;
    private final Supplier<Duration> timeout;

    Qualify(Syntax syntax) {
        peer = syntax.peer();
        seconds = syntax.option(
                "--seconds",
                "SECONDS",
                "4",
                Parsers::positiveSeconds,
                "How long each repeated trial and each measurement lasts.");
        timeout = syntax.timeout();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Options options = common.options().toBuilder()
                .set(Option.TRANSPORT, TransportMode.RDMA)
                .build();
        addHardware("client", Hardware.describe(), report);
        boolean iwarp;
        try (Session session = Session.dial(options, peer.get(), report)) {
            List<String> server = Control.describe(session.connection(), timeout.get());
            addHardware("server", server.subList(0, Math.max(0, server.size() - 1)), report);
            iwarp = Hardware.isIwarp(session.connection().transport().detail().split(" ", -1)[0]);
            session.connection().close();
        }
        Findings findings = new Findings(report);
        if (iwarp || options.get(Option.SETUP) == SetupMode.CM) {
            findings.skip("direct", iwarp ? "iWARP connects only through RDMA-CM" : "--setup is cm");
        } else {
            attempt("direct", options, findings, Trials::echo);
        }
        attempt("cm", options.toBuilder().set(Option.SETUP, SetupMode.CM).build(), findings, Trials::echo);
        attempt("sizes", options, findings, Trials::everySize);
        attempt("in place", options, findings, Trials::inPlace);
        attempt("remote", options, findings, Trials::readAndWrite);
        attempt("revocation", options, findings, trials -> trials.revokeUnderWrites(seconds.get()));
        attempt("mapped file", options, findings, Trials::mappedFile);
        int rails = options.get(Option.RDMA_ADDRESS).split(",", -1).length;
        if (rails > 1) {
            attempt("rails", options, findings, trials -> trials.everyRail(rails));
        } else {
            findings.skip("rails", "give both ends several addresses in the option rdma-address");
        }
        measure("latency", "round trip", common, findings, "--test=latency");
        measure("rate", "speed", common, findings, "--test=rate");
        measure("64 KiB", "speed", common, findings, "--test=bandwidth");
        measure("1 MiB", "speed", common, findings, "--test=bandwidth", "--size=1M");
        measure("reads", "speed", common, findings, "--test=read");
        measure("writes", "speed", common, findings, "--test=write");
    }

    private static void addHardware(String end, List<String> lines, Report report) {
        JsonArray array = new JsonArray();
        for (String line : lines) {
            report.row("%-18s %s".formatted(array.isEmpty() ? end : "", line));
            array.add(line);
        }
        report.key(end, array);
    }

    private void attempt(String topic, Options options, Findings findings, Trial trial) throws InterruptedException {
        Report own = new Report();
        try (Session session = Session.dial(options, peer.get(), own)) {
            Connection connection = session.connection();
            String shown = trial.run(new Trials(session, timeout.get()));
            if (connection.count(Counter.FAILOVERS) > 0) {
                throw new IOException("a rail failed meanwhile; --verbose shows why");
            }
            session.finish();
            conclude(topic, shown, own, findings);
        } catch (IOException e) {
            findings.fail(topic, String.valueOf(e.getMessage()), List.of());
        }
    }

    private void measure(String topic, String label, Common common, Findings findings, String... test)
            throws InterruptedException {
        Syntax syntax = new Syntax("hawser perf", "");
        Perf perf = new Perf(syntax);
        Common settings = new Common(syntax, true);
        double length = seconds.get().toMillis() / 1000.0;
        List<String> arguments = new ArrayList<>(List.of(test));
        arguments.addAll(List.of(
                "--transport=rdma",
                "--seconds=" + length,
                "--warmup=" + length,
                "--timeout=" + timeout.get().toMillis() / 1000.0,
                peer.get()));
        common.settings().forEach(setting -> arguments.add("--option=" + setting));
        var _ = syntax.parse(arguments.toArray(String[]::new));
        Report own = new Report();
        try {
            perf.run(settings, own);
            conclude(topic, own.lineOf(label), own, findings);
        } catch (IOException e) {
            findings.fail(topic, String.valueOf(e.getMessage()), List.of());
        }
    }

    private static void conclude(String topic, String shown, Report own, Findings findings) {
        own.error().ifPresentOrElse(error -> findings.fail(topic, error, List.of()), () -> findings.ok(topic, shown));
    }
}
