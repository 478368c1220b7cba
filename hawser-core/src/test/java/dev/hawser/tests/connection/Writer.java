package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.tests.support.Rig;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** Keeps several remote writes on their way, from the loop, until each has failed or it is stopped. */
final class Writer {
    private static final int AT_ONCE = 4;

    private final Connection connection;
    private final List<Transfer> write;
    private final AtomicInteger written = new AtomicInteger();
    private final AtomicInteger running = new AtomicInteger(AT_ONCE);
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private volatile boolean stopping;

    Writer(Connection connection, RemoteKey key, Region source) {
        this.connection = connection;
        this.write = List.of(Transfer.write(key, 0, source));
        for (int i = 0; i < AT_ONCE; i++) {
            next();
        }
    }

    /** Waits for more writes than were on their way, so that some began after this call. */
    void awaitProgress() {
        int target = written.get() + 2 * AT_ONCE;
        Rig.await("remote writes", () -> written.get() >= target || !failures.isEmpty());
        assertThat(failures).isEmpty();
    }

    /** Waits until no write is left, and returns how they failed. */
    List<Throwable> failures() {
        Rig.await("the last remote write", () -> running.get() == 0);
        return failures;
    }

    List<Throwable> stop() {
        stopping = true;
        return failures();
    }

    private void next() {
        var _ = connection.transferAsync(write, Pair.PATIENCE).whenComplete((_, failure) -> {
            if (failure != null) {
                failures.add(failure);
            }
            if (failure != null || stopping) {
                running.decrementAndGet();
            } else {
                written.incrementAndGet();
                next();
            }
        });
    }
}
