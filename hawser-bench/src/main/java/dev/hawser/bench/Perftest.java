package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** perftest's stream of SENDs, READs or WRITEs. */
final class Perftest extends VerbsTool {
    /** The result row: bytes, iterations, peak, average, and millions of messages a second. */
    private static final Pattern MILLIONS = Pattern.compile("(?m)^\\h*\\d+\\h+\\d+\\h+[0-9.]+\\h+[0-9.]+\\h+([0-9.]+)");

    private final String tool;

    Perftest(String tool, int size, Metric metric) {
        super(size, metric);
        this.tool = tool;
    }

    @Override
    public String name() {
        return sleeps() ? tool + " -e" : tool;
    }

    @Override
    List<String> command(Site.End end) {
        // The peak is not used, and working it out takes quadratic time.
        List<String> command = new ArrayList<>(List.of(tool, "-x", "" + end.gidIndex(), "--CPU-freq", "--noPeak"));
        if (sleeps()) {
            command.add("-e");
        }
        return command;
    }

    /** perftest refuses to wait for events when it writes. */
    private boolean sleeps() {
        return !tool.equals("ib_write_bw");
    }

    @Override
    double perSecond(String output) throws IOException {
        return 1e6 * figure(MILLIONS, output);
    }
}
