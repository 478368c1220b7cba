package dev.hawser.cli;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** Picks the command, and turns its outcome into output and an exit status. */
public final class Main {
    private static final int DONE = 0;
    private static final int FAILED = 1;
    private static final int WRONG_USAGE = 2;

    private record Entry(String name, String summary, Function<Syntax, Command> create) {}

    private static final List<Entry> COMMANDS = List.of(
            new Entry("demo", "Exchange checksummed traffic between two processes on this machine.", Demo::new),
            new Entry(
                    "doctor",
                    "Check this host, or the path to a server, and say how to fix each problem.",
                    Doctor::new),
            new Entry(
                    "serve",
                    "Be the other end of ping, perf, qualify and soak, and echo what a cat sends.",
                    Serve::new),
            new Entry("ping", "Time verified echoes.", Ping::new),
            new Entry("cat", "Copy standard input to a peer, and the peer to standard output.", Cat::new),
            new Entry("perf", "Measure latency, message rate or bandwidth.", Perf::new),
            new Entry(
                    "qualify",
                    "Try every RDMA feature against a server, and print a report for a bug tracker.",
                    Qualify::new),
            new Entry("soak", "End connections at random moments, and check that nothing stays open.", Soak::new),
            new Entry("resources", "Show what a running JVM's nodes have open.", Resources::new),
            new Entry("release", "End one entry of a running JVM, with all that it owns.", Release::new));

    private Main() {}

    /** Runs one command and exits with its status. */
    public static void main(String[] args) {
        System.exit(run(args));
    }

    static int run(String... args) {
        if (args.length == 0) {
            System.err.print(overview());
            return WRONG_USAGE;
        }
        switch (args[0]) {
            case "help", "--help", "-h" -> {
                if (args.length > 1) {
                    return run(args[1], "--help");
                }
                System.out.print(overview());
                return DONE;
            }
            case "--version" -> {
                System.out.println("hawser " + version());
                return DONE;
            }
            default -> {
                for (Entry entry : COMMANDS) {
                    if (entry.name().equals(args[0])) {
                        return run(entry, Arrays.copyOfRange(args, 1, args.length));
                    }
                }
                Terminal.say("hawser: there is no command '" + args[0] + "' (see hawser --help)");
                return WRONG_USAGE;
            }
        }
    }

    private static int run(Entry entry, String[] args) {
        String name = "hawser " + entry.name();
        Syntax syntax = new Syntax(name, entry.summary());
        Command command = entry.create().apply(syntax);
        Common common = new Common(syntax, command.opensNode());
        Report report = new Report();
        try {
            CommandLine line = syntax.parse(args);
            if (line.isUsageHelpRequested()) {
                line.usage(System.out, CommandLine.Help.Ansi.OFF);
                return DONE;
            }
            if (common.verbose()) {
                LogLines.show(Level.DEBUG);
            }
            command.run(common, report);
        } catch (ParameterException | UsageException e) {
            Terminal.say(name + ": " + e.getMessage() + " (see " + name + " --help)");
            return WRONG_USAGE;
        } catch (IOException | InterruptedException | RuntimeException | OutOfMemoryError e) {
            report.fail(e instanceof IOException && e.getMessage() != null ? e.getMessage() : e.toString());
            LogLines.trace(e);
        }
        return finish(name, report, common.json(), command.writesData());
    }

    static String version() {
        return Objects.requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "(not packaged)");
    }

    /** Prints the outcome, and returns the exit status. */
    static int finish(String name, Report report, boolean json, boolean writesData) {
        report.error().ifPresent(error -> Terminal.say(name + ": " + error));
        if (json) {
            (writesData ? System.err : System.out).println(report.json());
        } else if (!writesData) {
            System.out.print(report.text());
        }
        if (System.out.checkError()) {
            Terminal.say(name + ": cannot write to standard output");
            return FAILED;
        }
        return report.error().isPresent() ? FAILED : DONE;
    }

    private static String overview() {
        StringBuilder text = new StringBuilder("Usage: hawser COMMAND [OPTIONS]\n\n");
        COMMANDS.forEach(entry -> text.append("  %-11s%s\n".formatted(entry.name(), entry.summary())));
        return text + "\n'hawser COMMAND --help' lists a command's options.\n";
    }
}
