package dev.hawser.testkit;

import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * An in-memory network of hosts, with faults to inject. Its nodes are the real engine, with real threads and in real
 * time, over simulated sockets and RDMA devices. Nothing leaves the JVM.
 *
 * <p>Thread-safe. It owns its hosts and one daemon thread, and whoever creates it must close it. After the close,
 * adding a host or a fault throws {@link IllegalStateException}. A host's name that is malformed or taken, or a host of
 * another network, throws {@link IllegalArgumentException}.
 */
public final class TestNetwork implements AutoCloseable {
    private static final Pattern NAME = Pattern.compile("(?!localhost$)[A-Za-z][A-Za-z0-9.-]*");
    private static final int MAX_HOSTS = 254;

    private final Simulation simulation;
    private final LiveWorld world;
    private final Map<String, TestHost> hosts = new LinkedHashMap<>();

    private TestNetwork() {
        simulation = new Simulation(1);
        simulation.releaseLog();
        world = new LiveWorld(simulation.world());
    }

    /** Starts a network with no hosts. */
    public static TestNetwork create() {
        TestNetwork network = new TestNetwork();
        network.world.start();
        return network;
    }

    /** Adds a host with no RDMA device. Other hosts reach it by its name. */
    public TestHost host(String name) {
        return add(name, false);
    }

    /** Adds a host with a RoCE device. Other hosts reach it by its name. */
    public TestHost rdmaHost(String name) {
        return add(name, true);
    }

    /** Silently drops RDMA packets between two hosts, in both directions, and lets TCP through. */
    public void blockRdma(TestHost one, TestHost other) {
        world.change(() -> own(one).partition(own(other), Machine.Traffic.RDMA));
    }

    /** Silently drops all packets between two hosts, in both directions. */
    public void partition(TestHost one, TestHost other) {
        world.change(() -> {
            own(one).partition(own(other), Machine.Traffic.RDMA);
            own(one).partition(own(other), Machine.Traffic.TCP);
        });
    }

    /** Undoes every {@link #blockRdma} and {@link #partition}. */
    public void heal() {
        world.change(
                () -> hosts.values().forEach(host -> host.simulated().machine().unblock()));
    }

    /**
     * Ends the nodes that are still open, without waiting for their peers. {@link LeakCheck} still reports them. A
     * second call does nothing.
     *
     * @throws AssertionError if the engine broke a rule of the simulated devices, which is a bug in Hawser
     */
    @Override
    public void close() {
        if (!world.stop()) {
            return;
        }
        List<LiveNode> nodes = world.call(() -> hosts.values().stream()
                .flatMap(host -> host.takeNodes().stream())
                .toList());
        nodes.forEach(LiveNode::keepLeaks);
        LiveNode.kill(nodes);
        List<String> violations =
                world.call(() -> List.copyOf(simulation.world().violations()));
        if (!violations.isEmpty()) {
            throw new AssertionError("Hawser broke the simulated devices' rules: " + violations);
        }
    }

    private TestHost add(String name, boolean rdma) {
        return world.call(() -> {
            world.checkRunning();
            if (!NAME.matcher(name).matches()) {
                throw new IllegalArgumentException("'" + name
                        + "' cannot name a host: use a letter, then letters, digits, '.' and '-', and not localhost");
            }
            if (hosts.containsKey(name)) {
                throw new IllegalArgumentException("this network already has a host named " + name);
            }
            if (hosts.size() == MAX_HOSTS) {
                throw new IllegalStateException("a network holds at most " + MAX_HOSTS + " hosts");
            }
            TestHost host =
                    new TestHost(world, rdma ? simulation.host(name, Profile.MLX5) : simulation.host(name), rdma);
            hosts.put(name, host);
            return host;
        });
    }

    private Host own(TestHost host) {
        if (!hosts.containsValue(host)) {
            throw new IllegalArgumentException(host + " belongs to another network");
        }
        return host.simulated();
    }
}
