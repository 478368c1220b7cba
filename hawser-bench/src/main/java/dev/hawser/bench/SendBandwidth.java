package dev.hawser.bench;

import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/** perftest's stream of SENDs. */
final class SendBandwidth extends VerbsTool {
    /** The result row: bytes, iterations, peak, average, and millions of messages a second. */
    private static final Pattern MILLIONS = Pattern.compile("(?m)^\\h*\\d+\\h+\\d+\\h+[0-9.]+\\h+[0-9.]+\\h+([0-9.]+)");

    SendBandwidth(int size, Metric metric) {
        super(size, metric);
    }

    @Override
    public String name() {
        return "ib_send_bw -e";
    }

    @Override
    List<String> command(Site.End end) {
        // The peak is not used, and working it out takes quadratic time.
        return List.of("ib_send_bw", "-x", "" + end.gidIndex(), "--CPU-freq", "--noPeak");
    }

    @Override
    double perSecond(String output) throws IOException {
        return 1e6 * figure(MILLIONS, output);
    }
}
