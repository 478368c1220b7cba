package dev.hawser.bench;

import java.util.List;
import java.util.stream.IntStream;

/** The median and the extremes of some figures. */
record Spread(double median, double min, double max) {
    static Spread of(List<Double> figures) {
        List<Double> sorted = figures.stream().sorted().toList();
        double median = (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
        return new Spread(median, sorted.getFirst(), sorted.getLast());
    }

    /** Pairs the figures by turn, so that a slow spell of the machine touches both sides of a ratio. */
    static Spread ofRatios(List<Double> above, List<Double> below) {
        return of(IntStream.range(0, above.size())
                .mapToObj(i -> above.get(i) / below.get(i))
                .toList());
    }
}
