package dev.hawser.bench;

import java.time.Duration;
import java.util.List;

/**
 * How long and how often to measure, and with what.
 *
 * @param starts how often the JVM contenders are started anew, each time for {@code repeats} runs
 * @param warmup the longest that a JVM contender is run before it is measured
 * @param options Hawser's, as {@code NAME=VALUE}
 * @param ucx the folder that UCX is installed in, or empty
 * @param ucxOptions UCX's environment, as {@code NAME=VALUE}
 */
record Settings(
        int starts,
        int repeats,
        double seconds,
        double warmup,
        List<String> options,
        List<String> javaOptions,
        String ucx,
        List<String> ucxOptions) {
    /** The deadline of any one step. */
    Duration limit() {
        return Duration.ofSeconds(300 + 4 * (long) Math.ceil(seconds));
    }
}
