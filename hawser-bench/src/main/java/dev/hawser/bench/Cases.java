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
                        List.of(new Case.Rival(new SendBandwidth(SMALL, Metric.RATE), 5))),
                new Case(
                        "bandwidth",
                        "64 KiB bandwidth",
                        Metric.BANDWIDTH,
                        new HawserPerf("bandwidth", LARGE, Metric.BANDWIDTH),
                        List.of(new Case.Rival(new SendBandwidth(LARGE, Metric.BANDWIDTH), 0.9))));
    }

    static List<String> namesAnd(String last) {
        List<String> names = new ArrayList<>(all().stream().map(Case::name).toList());
        names.add(last);
        return names;
    }
}
