package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.contract.Testbed;
import java.time.Duration;
import java.util.List;

/** Two simulated hosts. Closing checks that nothing is open, and that no rule was broken unless the test said so. */
final class SimulatedTestbed implements Testbed {
    private final Simulation sim = new Simulation(1);
    private final Side server;
    private final Side client;
    private boolean misuseExpected;

    SimulatedTestbed(Profile profile) {
        server = side(sim.host("server", profile));
        client = side(sim.host("client", profile));
    }

    SimulatedTestbed withGuardedMemory() {
        sim.world().guardMemory();
        return this;
    }

    private static Side side(Host host) {
        return new Side(host.newProcess(), host.address(), host.device()::name);
    }

    @Override
    public Side server() {
        return server;
    }

    @Override
    public Side client() {
        return client;
    }

    @Override
    public void pass(Duration time) {
        long endNs = sim.world().nowNs() + time.toNanos();
        while (sim.world().runNext(endNs)) {
            // Violations wait for the end of the test.
        }
    }

    @Override
    public void expectMisuse() {
        assertThat(sim.world().violations()).isEmpty();
        misuseExpected = true;
    }

    @Override
    public void close() {
        if (misuseExpected) {
            sim.world().forgive();
        }
        sim.close();
        for (Side side : List.of(server, client)) {
            assertThat(((SimFabric) side.fabric()).process().handles()).isEmpty();
        }
    }
}
