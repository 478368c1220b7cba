package dev.hawser.bench;

import java.util.List;

/** A case's results. */
record Comparison(String name, String title, String unit, boolean lowerIsBetter, Series hawser, List<Against> peers) {
    /**
     * A peer's figures, and Hawser's divided by them.
     *
     * @param ratioByStart the median ratio in each start of the JVMs
     */
    record Against(Series peer, Spread ratio, List<Double> ratioByStart, double targetRatio, boolean targetMet) {}
}
