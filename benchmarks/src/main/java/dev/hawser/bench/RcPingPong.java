package dev.hawser.bench;

import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/** rdma-core's example of a round trip. */
final class RcPingPong extends VerbsTool {
    private static final Pattern MICROSECONDS = Pattern.compile("([0-9.]+) usec/iter");

    RcPingPong(int size) {
        super(size, Metric.ROUND_TRIP);
    }

    @Override
    List<String> tool(Site site) {
        return site.spin() ? List.of("ibv_rc_pingpong") : List.of("ibv_rc_pingpong", "-e");
    }

    @Override
    List<String> arguments(Site.End end) {
        return List.of("-g", "" + end.gidIndex());
    }

    @Override
    double perSecond(String output) throws IOException {
        return 1e6 / figure(MICROSECONDS, output);
    }
}
