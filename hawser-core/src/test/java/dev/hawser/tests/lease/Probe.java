package dev.hawser.tests.lease;

import java.util.concurrent.atomic.AtomicInteger;

/** An item that counts its closes. */
final class Probe implements AutoCloseable {
    private final AtomicInteger closes = new AtomicInteger();

    int closes() {
        return closes.get();
    }

    @Override
    public void close() {
        closes.incrementAndGet();
    }
}
