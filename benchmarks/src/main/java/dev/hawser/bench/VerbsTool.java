package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A C tool that is told a number of iterations, and whose client is its server's command plus an address. */
abstract class VerbsTool implements Contender {
    private static final int PORT = 18515;
    private static final Pattern LISTENING = Pattern.compile(":%04X 0+:0000 0A ".formatted(PORT));
    /** Counts are multiples of this, as a list of posts needs. */
    private static final int STEP = 32;

    final int size;
    private final Metric metric;
    private long iterations;

    VerbsTool(int size, Metric metric) {
        this.size = size;
        this.metric = metric;
    }

    /** Returns the program, and the flags that a reader of the results has to know. */
    abstract List<String> tool(Site site);

    /** Returns the further arguments for one end, without those that all tools share. */
    abstract List<String> arguments(Site.End end);

    @Override
    public final String name(Site site) {
        return String.join(" ", tool(site));
    }

    /** Reads iterations per second from the client's output. */
    abstract double perSecond(String output) throws IOException;

    @Override
    public final Sample run(Site site, Settings settings) throws IOException, InterruptedException {
        if (iterations == 0) {
            double trial = iterate(site, settings, size > 100_000 ? STEP : 8 * STEP);
            iterations = STEP * (long) Math.ceil(trial * settings.seconds() / STEP);
        }
        double perSecond = iterate(site, settings, iterations);
        return new Sample(metric.of(perSecond, size), iterations * site.packetsFor(1, size), Map.of());
    }

    static double figure(Pattern pattern, String output) throws IOException {
        Matcher figure = pattern.matcher(output);
        if (!figure.find() || Double.parseDouble(figure.group(1)) <= 0) {
            throw new IOException("no figure in this output:\n" + output);
        }
        return Double.parseDouble(figure.group(1));
    }

    private double iterate(Site site, Settings settings, long iterations) throws IOException, InterruptedException {
        try (Child server = site.server().start(fullCommand(site, site.server(), iterations))) {
            // These tools buffer their output, so only the kernel can tell that one is listening.
            server.await(
                    () -> LISTENING
                            .matcher(site.server().script("sleep 0.1; cat /proc/net/tcp*"))
                            .find(),
                    settings.limit());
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
        List<String> command = new ArrayList<>(tool(site));
        command.addAll(arguments(end));
        command.addAll(List.of(
                "-d", end.device(), "-p", "" + PORT, "-m", "" + site.mtu(), "-s", "" + size, "-n", "" + iterations));
        return command;
    }
}
