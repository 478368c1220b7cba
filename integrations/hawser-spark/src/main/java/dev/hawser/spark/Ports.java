package dev.hawser.spark;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** An executor's copy of the {@link Directory}. One question brings all that is new, so the driver is not asked once for each pair. Thread-safe. */
final class Ports {
    /** Stands for an executor that has ended, or does not run Hawser. */
    private static final int NONE = 0;

    /** So many ended executors are remembered, beyond one for each live one. */
    private static final int MAX_ENDED = 10_000;

    private final Function<List<?>, Object> driver;
    private final Map<String, Integer> known = new ConcurrentHashMap<>();

    // Written under the lock.
    private long serial;
    private volatile int failures;

    /** @param driver waits for the answer, for as long as Spark's RPC does */
    Ports(Function<List<?>, Object> driver) {
        this.driver = driver;
    }

    byte[] token() {
        return (byte[]) driver.apply(List.of(Directory.TOKEN));
    }

    void publish(String executor, int port) {
        var _ = driver.apply(List.of(Directory.PUBLISH, executor, port));
    }

    OptionalInt of(String executor) throws IOException {
        Integer cached = known.get(executor);
        int port = cached == null ? ask(executor, failures) : cached;
        return port == NONE ? OptionalInt.empty() : OptionalInt.of(port);
    }

    /** Has the next {@link #of} ask the driver, which knows whether that executor still lives. */
    void doubt(String executor) {
        known.remove(executor);
    }

    private synchronized int ask(String executor, int failuresBefore) throws IOException {
        Integer meanwhile = known.get(executor);
        if (meanwhile != null) {
            return meanwhile;
        }
        if (failures != failuresBefore) {
            throw new IOException("the driver has just failed to answer another question");
        }
        List<?> answer;
        try {
            answer = (List<?>) driver.apply(List.of(Directory.FIND, executor, serial));
        } catch (Exception e) {
            failures = failuresBefore + 1;
            throw new IOException("cannot ask the driver for executor " + executor + "'s port", e);
        }
        serial = (Long) answer.get(0);
        if (known.size() > 2 * (Integer) answer.get(1) + MAX_ENDED) {
            known.clear();
            serial = 0;
        }
        ((Map<?, ?>) answer.get(2)).forEach((id, port) -> known.put((String) id, (Integer) port));
        return known.computeIfAbsent(executor, _ -> NONE);
    }
}
