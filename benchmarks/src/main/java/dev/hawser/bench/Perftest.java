package dev.hawser.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** perftest's stream of SENDs, READs or WRITEs. */
final class Perftest extends VerbsTool {
    /** The result row: bytes, iterations, peak, and the average in MiB/s. */
    private static final Pattern AVERAGE = Pattern.compile("(?m)^\\h*\\d+\\h+\\d+\\h+[0-9.]+\\h+([0-9.]+)");

    /** After it, millions of messages a second, which has more digits for small ones. */
    private static final Pattern MILLIONS = Pattern.compile("(?m)^\\h*\\d+\\h+\\d+\\h+[0-9.]+\\h+[0-9.]+\\h+([0-9.]+)");

    private final String program;
    private final List<String> flags;

    Perftest(String program, int size, Metric metric, String... flags) {
        super(size, metric);
        this.program = program;
        this.flags = List.of(flags);
    }

    @Override
    List<String> tool(Site site) {
        List<String> words = new ArrayList<>(List.of(program));
        // perftest refuses to wait for events when it writes.
        if (!site.spin() && !program.equals("ib_write_bw")) {
            words.add("-e");
        }
        words.addAll(flags);
        return words;
    }

    /** The peak is not used, and working it out takes quadratic time. */
    @Override
    List<String> arguments(Site.End end) {
        return List.of("-x", "" + end.gidIndex(), "--CPU-freq", "--noPeak");
    }

    @Override
    double perSecond(String output) throws IOException {
        return size < 4096 ? 1e6 * figure(MILLIONS, output) : figure(AVERAGE, output) * (1 << 20) / size;
    }
}
