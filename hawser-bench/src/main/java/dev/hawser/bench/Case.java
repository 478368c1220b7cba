package dev.hawser.bench;

import java.util.List;

/** One thing to measure, by Hawser and by each of its rivals. */
record Case(String name, String title, Metric metric, Contender hawser, List<Rival> rivals) {
    /** A peer, and the target for Hawser's figure divided by the peer's. */
    record Rival(Contender contender, double targetRatio) {}
}
