package dev.hawser.testkit.sim;

import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.testkit.sim.rdma.Switch;
import dev.hawser.testkit.sim.tcp.TcpNetwork;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** One run: its hosts, the networks between them, and the means to let time pass. Closing it checks for violations. */
public final class Simulation implements AutoCloseable {
    /** Far more than any burst needs; only a loop that never sleeps gets there. */
    private static final long MAX_EVENTS_PER_WAIT = 20_000_000;

    private final long seed;
    private final World world;
    private final TcpNetwork tcp = new TcpNetwork();
    private final Switch rdma;
    private int hosts;
    private boolean failed;

    public Simulation(long seed) {
        this.seed = seed;
        this.world = new World(seed);
        this.rdma = new Switch(world);
        EngineLog.capture(world);
    }

    /** Stops sending this thread's log to the trace, for a simulation that real threads share. */
    public void releaseLog() {
        EngineLog.release();
    }

    public World world() {
        return world;
    }

    public TcpNetwork tcp() {
        return tcp;
    }

    /** Adds a host with no interface and no device. Its name resolves to its addresses. */
    public Host emptyHost(String name) {
        Machine machine = new Machine(world, name);
        tcp.attach(machine);
        return new Host(machine, tcp, rdma);
    }

    /** Adds a host with one Ethernet address and no device. */
    public Host host(String name) {
        Host host = emptyHost(name);
        host.addAddress(nextAddress());
        return host;
    }

    /** Adds a host with a device of one port, and one address on that port. */
    public Host host(String name, Profile profile) {
        Host host = emptyHost(name);
        host.addAddress(nextAddress(), host.addDevice(profile).port(1), 0);
        return host;
    }

    /** Adds a host with two such devices, whose addresses are in different subnets. */
    public Host twoRailHost(String name, Profile profile) {
        Host host = host(name, profile);
        host.addAddress("198.51.100." + hosts, host.addDevice(profile).port(1), 0);
        return host;
    }

    private String nextAddress() {
        return "192.0.2." + ++hosts;
    }

    /** Runs until the condition holds, and returns whether that came about in time. */
    public boolean runUntil(BooleanSupplier condition, Duration limit) {
        long endNs = world.nowNs() + limit.toNanos();
        for (long events = 0; ; events++) {
            check();
            if (condition.getAsBoolean()) {
                return true;
            }
            if (!world.runNext(endNs)) {
                return false;
            }
            if (events == MAX_EVENTS_PER_WAIT) {
                throw failure("something spins");
            }
        }
    }

    public void runFor(Duration time) {
        runUntil(() -> false, time);
    }

    /** Runs until the condition holds, and fails the run if that takes too long. */
    public void await(String what, Duration limit, BooleanSupplier condition) {
        if (!runUntil(condition, limit)) {
            throw failure("not within " + limit + ": " + what);
        }
    }

    /** Returns, for throwing, a failure of this run. */
    public SimulationFailure failure(String reason) {
        failed = true;
        return new SimulationFailure(seed, reason, world.trace());
    }

    private void check() {
        if (world.violated()) {
            throw failure(String.join("; ", world.violations()));
        }
    }

    @Override
    public void close() {
        EngineLog.release();
        world.end();
        if (!failed) {
            check();
        }
    }
}
