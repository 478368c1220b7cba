package dev.hawser.bench;

import java.util.ArrayList;
import java.util.List;

/** Everything that the benchmark compares. */
final class Cases {
    private static final int SMALL = 64;
    private static final int LARGE = 64 * 1024;

    private Cases() {}

    static List<Case> all() {
        return List.of(
                new Case(
                        "latency",
                        "64 B round trip",
                        Metric.ROUND_TRIP,
                        new HawserPerf("latency", SMALL, Metric.ROUND_TRIP),
                        List.of(new Case.Rival(new RcPingPong(SMALL), 1.25))),
                new Case(
                        "rate",
                        "64 B messages",
                        Metric.RATE,
                        new HawserPerf("rate", SMALL, Metric.RATE),
                        List.of(new Case.Rival(new Perftest("ib_send_bw", SMALL, Metric.RATE), 5))),
                new Case(
                        "bandwidth",
                        "64 KiB bandwidth",
                        Metric.BANDWIDTH,
                        new HawserPerf("bandwidth", LARGE, Metric.BANDWIDTH),
                        List.of(new Case.Rival(new Perftest("ib_send_bw", LARGE, Metric.BANDWIDTH), 0.9))),
                large("large", "bandwidth", "1 MiB messages", "ib_send_bw"),
                large("read", "read", "1 MiB remote reads", "ib_read_bw"),
                large("write", "write", "1 MiB remote writes", "ib_write_bw"));
    }

    static List<String> namesAnd(String last) {
        List<String> names = new ArrayList<>(all().stream().map(Case::name).toList());
        names.add(last);
        return names;
    }

    private static Case large(String name, String test, String title, String tool) {
        return new Case(
                name,
                title,
                Metric.BANDWIDTH,
                new HawserPerf(test, 1 << 20, Metric.BANDWIDTH),
                List.of(new Case.Rival(new Perftest(tool, 1 << 20, Metric.BANDWIDTH), 0.9)));
    }
}
