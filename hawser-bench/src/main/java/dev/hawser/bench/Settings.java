package dev.hawser.bench;

import java.time.Duration;
import java.util.List;

/**
 * How long and how often to measure.
 *
 * @param options Hawser's options, as {@code NAME=VALUE}
 */
record Settings(int repeats, double seconds, double warmup, List<String> options) {
    /** The deadline of any one process. */
    Duration limit() {
        return Duration.ofSeconds(60 + 4 * (long) Math.ceil(seconds + warmup));
    }
}
