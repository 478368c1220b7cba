package dev.hawser.bench.agent;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** What a test did, as confirmed by the server, and any further figures by their JSON names. */
record Outcome(long operations, long nanos, Map<String, Double> extras) {
    interface Operation {
        void run() throws Exception;
    }

    Outcome(long operations, long nanos) {
        this(operations, nanos, new LinkedHashMap<>());
    }

    /** Repeats an operation on the calling thread. */
    static Outcome repeating(long nanos, Operation operation) throws Exception {
        long startNs = System.nanoTime();
        long count = 0;
        for (; System.nanoTime() - startNs < nanos; count++) {
            operation.run();
        }
        return new Outcome(count, System.nanoTime() - startNs);
    }

    /** Waits for a test that runs on other threads. */
    static <T> T await(Future<T> result, long nanos) throws Exception {
        return result.get(nanos + Duration.ofMinutes(2).toNanos(), TimeUnit.NANOSECONDS);
    }

    double perSecond() {
        return operations * 1e9 / nanos;
    }

    Outcome with(String name, double value) {
        extras.put(name, value);
        return this;
    }
}
