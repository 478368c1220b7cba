package dev.hawser.bench;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.GsonBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.openjdk.jmh.util.ListStatistics;

/** Everything that one run of the benchmark found. The JSON keys are these records' components. */
record Results(Site site, Settings settings, List<Comparison> cases) {
    private static final String ROW = "%-36s %-29s %12s %7s %19s  %s";

    String json() {
        return new GsonBuilder()
                .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
                .create()
                .toJson(this);
    }

    String table() {
        List<String> lines = new ArrayList<>();
        lines.add(format(
                "%s, MTU %d. Medians of %d; the spread is (max - min) / median.",
                site.description(), site.mtu(), settings.starts() * settings.repeats()));
        lines.add("");
        lines.add(format(ROW, "case", "contender", "median", "spread", "hawser / peer", "target"));
        for (Comparison result : cases) {
            lines.add(row(result.title() + ", " + result.unit(), result.hawser(), "", extras(result.hawser())));
            for (Comparison.Against against : result.peers()) {
                Spread ratio = against.ratio();
                lines.add(row(
                        "",
                        against.peer(),
                        format("%.2f (%.2f-%.2f)", ratio.median(), ratio.min(), ratio.max()),
                        against.targetRatio() == 0
                                ? ""
                                : format(
                                        "%s %.2f: %s",
                                        result.lowerIsBetter() ? "at most" : "at least",
                                        against.targetRatio(),
                                        against.targetMet() ? "met" : "MISSED")));
                if (settings.starts() > 1) {
                    lines.add(byStart(against.ratioByStart()));
                }
            }
        }
        return String.join("\n", lines) + "\n";
    }

    /** The runs of one start share its JVMs' luck, so the starts are what says how sure a ratio is. */
    private static String byStart(List<Double> ratios) {
        String each = ratios.stream()
                .map(ratio -> format("%.2f", ratio))
                .collect(Collectors.joining(" ", format("%36s the ratio by start: ", ""), ""));
        ListStatistics starts =
                new ListStatistics(ratios.stream().mapToDouble(ratio -> ratio).toArray());
        return ratios.size() < 3
                ? each
                : format("%s; mean %.3f +- %.3f at 95%%", each, starts.getMean(), starts.getMeanErrorAt(0.95));
    }

    private static String extras(Series series) {
        return series.extras().entrySet().stream()
                .map(extra -> format("%s %,.3f", extra.getKey(), extra.getValue()))
                .collect(Collectors.joining(", "));
    }

    private static String row(String title, Series series, String ratio, String target) {
        Spread spread = series.spread();
        return format(
                        ROW,
                        title,
                        series.name(),
                        format(spread.median() < 10 ? "%.3f" : "%,.1f", spread.median()),
                        format("%.1f%%", 100 * (spread.max() - spread.min()) / spread.median()),
                        ratio,
                        target)
                .stripTrailing();
    }

    @SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are no dependency of this module.
    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
