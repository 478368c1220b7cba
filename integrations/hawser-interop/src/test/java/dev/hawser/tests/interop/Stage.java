package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Two simulated hosts with a node each. {@link #finish} checks that all has ended and been given back. */
public final class Stage implements AutoCloseable {
    public static final String SERVER = "192.0.2.2:7471";
    static final Duration PATIENCE = Duration.ofMinutes(5);

    public final Simulation sim;
    public final dev.hawser.testkit.sim.Host clientHost;
    public final dev.hawser.testkit.sim.Host serverHost;
    public final SimNode client;
    public final SimNode server;

    public Stage(long seed, Profile profile) throws HawserException {
        sim = new Simulation(seed);
        sim.world().allowForeignWires();
        clientHost = sim.host("client", profile);
        serverHost = sim.host("server", profile);
        Options options = Options.builder()
                .set(Option.RECEIVE_DEPTH, 4)
                .set(Option.WINDOW, 8192)
                .build();
        client = SimNode.open(clientHost.newProcess(), options);
        server = SimNode.open(serverHost.newProcess(), options);
    }

    public <T> T await(CompletableFuture<T> future) {
        sim.await("a future", PATIENCE, future::isDone);
        return future.join();
    }

    public Throwable failureOf(CompletableFuture<?> future) {
        sim.await("a failure", PATIENCE, future::isDone);
        return future.exceptionNow();
    }

    /** Lets everything that is under way arrive. */
    public void pause() {
        sim.runFor(Duration.ofMillis(5));
    }

    Duration timeUntil(CompletableFuture<?> future) {
        long startNs = sim.world().nowNs();
        sim.await("a future", PATIENCE, future::isDone);
        return Duration.ofNanos(sim.world().nowNs() - startNs);
    }

    /** Waits until a node that is still open holds only its poller. */
    public void awaitBaseline(SimNode node) {
        sim.runUntil(() -> node.process().handles().size() <= 1, PATIENCE);
        assertThat(node.process().handles()).hasSizeLessThanOrEqualTo(1);
        assertThat(node.process().pinned().used()).isZero();
    }

    public void finish() {
        for (SimNode node : List.of(client, server)) {
            var _ = node.node().closeAsync();
        }
        for (SimNode node : List.of(client, server)) {
            sim.runUntil(() -> node.process().handles().isEmpty(), PATIENCE);
            assertThat(node.process().handles()).isEmpty();
        }
    }

    @Override
    public void close() {
        sim.close();
    }
}
