package dev.hawser.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A C tool that is told a number of iterations, and whose client is its server's command plus an address. */
abstract class VerbsTool implements Contender {
    private static final int PORT = 18515;
    private static final Pattern LISTENING = Pattern.compile(":%04X 0+:0000 0A ".formatted(PORT));
    private static final int TRIAL_ITERATIONS = 200;

    final int size;
    private final Metric metric;

    VerbsTool(int size, Metric metric) {
        this.size = size;
        this.metric = metric;
    }

    /** Returns the command for one end, without the options that all tools share. */
    abstract List<String> command(Site.End end);

    /** Reads iterations per second from the client's output. */
    abstract double perSecond(String output) throws IOException;

    @Override
    public final Sample run(Site site, Settings settings) throws IOException, InterruptedException {
        int trials = size > 100_000 ? TRIAL_ITERATIONS / 10 : TRIAL_ITERATIONS;
        double trial = iterate(site, settings, trials);
        long iterations = Math.max(trials, Math.round(trial * settings.seconds()));
        double perSecond = iterate(site, settings, iterations);
        return new Sample(metric.of(perSecond, size), (trials + iterations) * site.packetsFor(1, size), Map.of());
    }

    static double figure(Pattern pattern, String output) throws IOException {
        Matcher figure = pattern.matcher(output);
        if (!figure.find() || Double.parseDouble(figure.group(1)) <= 0) {
            throw new IOException("no figure in this output:\n" + output);
        }
        return Double.parseDouble(figure.group(1));
    }

    private double iterate(Site site, Settings settings, long iterations) throws IOException, InterruptedException {
        try (Child server = Child.start(fullCommand(site, site.server(), iterations))) {
            // These tools buffer their output, so only the kernel can tell that one is listening.
            server.await(() -> listens("/proc/net/tcp") || listens("/proc/net/tcp6"), settings.limit());
            List<String> command = fullCommand(site, site.client(), iterations);
            command.add(site.server().address());
            try (Child client = Child.start(command)) {
                String output = client.finish(settings.limit());
                server.finish(settings.limit());
                return perSecond(output);
            }
        }
    }

    private List<String> fullCommand(Site site, Site.End end, long iterations) {
        List<String> command = new ArrayList<>(command(end));
        command.addAll(List.of(
                "-d", end.device(), "-p", "" + PORT, "-m", "" + site.mtu(), "-s", "" + size, "-n", "" + iterations));
        return command;
    }

    private static boolean listens(String table) throws IOException {
        return LISTENING.matcher(Files.readString(Path.of(table))).find();
    }
}
