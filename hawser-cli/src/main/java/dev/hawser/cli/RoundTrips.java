package dev.hawser.cli;

import dev.hawser.internal.text.Units;
import java.time.Duration;
import org.HdrHistogram.Histogram;

/** Round-trip times, to three digits, recorded without allocating. */
final class RoundTrips {
    private static final long LONGEST_NS = Duration.ofHours(1).toNanos();

    private final Histogram histogram = new Histogram(LONGEST_NS, 3);

    void add(long nanos) {
        histogram.recordValue(Math.min(nanos, LONGEST_NS));
    }

    void reset() {
        histogram.reset();
    }

    void addTo(Report report, int size) {
        double min = histogram.getMinValue() / 1e3;
        double p50 = histogram.getValueAtPercentile(50) / 1e3;
        double p99 = histogram.getValueAtPercentile(99) / 1e3;
        double max = histogram.getMaxValue() / 1e3;
        report.key("round_trips", histogram.getTotalCount())
                .key("min_us", min)
                .key("mean_us", histogram.getMean() / 1e3);
        report.key("p50_us", p50).key("p99_us", p99).key("max_us", max);
        report.line(
                "round trip",
                "min " + Report.rounded(min, 2) + ", p50 " + Report.rounded(p50, 2) + ", p99 "
                        + Report.rounded(p99, 2) + ", max " + Report.rounded(max, 2) + " us ("
                        + histogram.getTotalCount()
                        + " echoes of " + Units.size(size) + ")");
    }
}
