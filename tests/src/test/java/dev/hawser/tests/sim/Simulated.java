package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;

/** Gives each test a run of its own, which must end with nothing left open and no rule broken. */
abstract class Simulated {
    final Cluster cluster = new Cluster(1);
    final Simulation sim = cluster.sim;
    final World world = cluster.world;
    final Model model = cluster.model;

    Member client;
    Member server;

    Simulated() {
        this(true);
    }

    /** Tests that allocate again and again do without guarded memory, which is slow to free. */
    Simulated(boolean guardMemory) {
        if (guardMemory) {
            world.guardMemory();
        }
    }

    /** Starts a client and a server, each with one device and the same options. */
    final void startPair(Profile profile, Script serverScript, String... settings) {
        startPair(sim.host("client", profile), sim.host("server", profile), serverScript, settings);
    }

    final void startPair(Host clientHost, Host serverHost, Script serverScript, String... settings) {
        client = cluster.start(clientHost, settings);
        server = cluster.serve(serverHost, serverScript, settings);
    }

    final End connect(Script script) {
        return cluster.connect(client, server, script);
    }

    /** Returns the client's end and the server's of a connection that no script drives. */
    final List<Connection> connectBare() throws HawserException {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = server.node().listen(":9000");
        listener.onAccept(accepted::complete);
        CompletableFuture<Connection> dial = client.node().connectAsync("server:9000");
        cluster.await("they are connected", () -> dial.isDone() && accepted.isDone());
        var _ = listener.closeAsync();
        return List.of(dial.resultNow(), accepted.resultNow());
    }

    /** Runs a whole connection, and checks that RDMA carried it. */
    final End exchangeOverRdma() {
        End end = cluster.exchange(client, server, Script.MIXED);
        cluster.assertCarried(end, true);
        return end;
    }

    /** Runs a whole connection, checks that TCP carried it, and returns the client's reason. */
    final String exchangeOverTcp() {
        End end = cluster.exchange(client, server, Script.MIXED);
        cluster.assertCarried(end, false);
        return end.connection.transport().fallbackReason().orElseThrow();
    }

    /** Returns the virtual time that passes until the condition holds. */
    final Duration timeUntil(BooleanSupplier condition) {
        long startNs = world.nowNs();
        cluster.await("the test's condition", condition);
        return Duration.ofNanos(world.nowNs() - startNs);
    }

    /** Sends small messages outside the end's script, and tells the model of them. */
    static void send(End end, int count) throws HawserException {
        send(end, count, /* size= */ 100);
    }

    static void send(End end, int count, int size) throws HawserException {
        Flow flow = end.outbound().getFirst();
        for (int i = 0; i < count; i++) {
            Flow.Sent message = flow.draft(size, false);
            assertThat(end.connection.trySend(message.payload())).isTrue();
            flow.sent(message);
        }
    }

    static <T extends Transition> T last(Device device, Class<T> step) {
        return device.transitions().stream()
                .filter(step::isInstance)
                .map(step::cast)
                .toList()
                .getLast();
    }

    static Transition.Route route(Device device) {
        return last(device, Transition.ReadyToReceive.class).route();
    }

    @AfterEach
    final void nothingIsLeft() {
        try (cluster) {
            cluster.finish();
        }
    }
}
