package dev.hawser.tests.lease;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A simulated node that grants leases, and a second one to connect to. */
final class Stage implements AutoCloseable {
    static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    final Simulation sim;
    final SimNode grantor;
    final SimNode other;
    final Node node;
    private final Host otherHost;
    private int port = 7000;

    Stage(long seed) throws HawserException {
        Options options = Options.builder()
                .set(Option.TRANSPORT, TransportMode.TCP)
                .set(Option.CLOSE_TIMEOUT, CLOSE_TIMEOUT)
                .build();
        sim = new Simulation(seed);
        otherHost = sim.host("other");
        grantor = SimNode.open(sim.host("grantor").newProcess(), options);
        other = SimNode.open(otherHost.newProcess(), options);
        node = grantor.node();
    }

    Connection connect(Function<Connection, MessageHandler> otherEnd) throws HawserException {
        String address = otherHost.address().getHostAddress() + ":" + ++port;
        other.node().listen(address).onAccept(accepted -> accepted.onMessage(otherEnd.apply(accepted)));
        return await(node.connectAsync(address));
    }

    <T> T await(CompletableFuture<T> future) {
        sim.await("a future", Duration.ofMinutes(1), future::isDone);
        return future.join();
    }

    Duration now() {
        return Duration.ofNanos(sim.world().nowNs());
    }

    @Override
    public void close() {
        try (sim) {
            await(node.closeAsync());
        }
    }
}
