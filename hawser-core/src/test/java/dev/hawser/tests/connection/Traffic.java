package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A steady stream of numbered messages of many sizes, echoed by the server, and checked byte for byte on return. */
final class Traffic implements AutoCloseable {
    private static final int IN_FLIGHT = 8;

    private final AtomicInteger echoed = new AtomicInteger();
    private final CompletableFuture<Void> done;
    private volatile boolean stopping;

    Traffic(Connection client, Connection server) {
        server.onMessage(server::send);
        done = Jobs.async(() -> {
            for (int sent = 0; !stopping || echoed.get() < sent; ) {
                if (!stopping && sent - echoed.get() < IN_FLIGHT) {
                    client.send(message(sent++));
                } else {
                    assertThat(Arrays.mismatch(Pair.next(client), message(echoed.get())))
                            .as("message %d", echoed.get())
                            .isEqualTo(-1);
                    echoed.incrementAndGet();
                    Thread.sleep(5);
                }
            }
        });
    }

    private static byte[] message(int number) {
        return Noise.bytes(number % 16 == 0 ? 150_000 : number * 31 % 9000, number);
    }

    /** Waits for more echoes than were in flight, so that some were sent after this call. */
    void awaitProgress() {
        int target = echoed.get() + 3 * IN_FLIGHT;
        Rig.await("traffic", () -> echoed.get() >= target || done.isDone());
        if (done.isDone()) {
            done.join();
        }
    }

    @Override
    public void close() {
        stopping = true;
        done.orTimeout(Pair.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
    }
}
