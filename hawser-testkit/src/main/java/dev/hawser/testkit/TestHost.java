package dev.hawser.testkit;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Device;
import java.util.ArrayList;
import java.util.List;

/**
 * A computer in a {@link TestNetwork}, which owns it. Thread-safe. A fault holds from the moment its method returns,
 * and repeating it changes nothing. A fault of the port or the device throws {@link IllegalStateException} on a host
 * that never had one. So does any fault, or opening a node, once the network is closed.
 */
public final class TestHost {
    private final LiveWorld world;
    private final Host host;
    private final boolean rdma;

    // Guarded by the world's lock.
    private final List<LiveNode> nodes = new ArrayList<>();

    TestHost(LiveWorld world, Host host, boolean rdma) {
        this.world = world;
        this.host = host;
        this.rdma = rdma;
    }

    /** Returns the host's IP address, as a peer's routes need it. */
    public String address() {
        return world.call(() -> host.address().getHostAddress());
    }

    /** Opens a node on this host, with the default options. */
    public Node openNode() throws HawserException {
        return openNode(Options.defaults());
    }

    /**
     * Opens a node on this host, for the caller to close. Unlike {@link Node#open(Options)}, it reads no system
     * property or environment variable, and the node shows neither in JMX nor to {@code hawser resources}.
     */
    public Node openNode(Options options) throws HawserException {
        // Under the lock, so that neither a crash nor the network's close can miss the node.
        return world.call(() -> {
            world.checkRunning();
            LiveNode opened = new LiveNode(new LiveProcess(world, host.newProcess()), options);
            nodes.removeIf(LiveNode::isClosed);
            nodes.add(opened);
            return opened.node();
        });
    }

    /**
     * Stops the threads of the nodes now open here, as SIGSTOP or a long pause does. The kernel and the device go on
     * answering for them. Calls on these nodes may wait until {@link #thaw}.
     */
    public void freeze() {
        world.change(() -> nodes.forEach(node -> node.process().freeze(true)));
    }

    /** Undoes {@link #freeze}. */
    public void thaw() {
        world.change(() -> nodes.forEach(node -> node.process().freeze(false)));
    }

    /** Takes the RDMA port down. TCP is not affected. */
    public void portDown() {
        world.change(() -> device().port(1).down());
    }

    /** Undoes {@link #portDown}. */
    public void portUp() {
        world.change(() -> device().port(1).up());
    }

    /** Pulls the RDMA device out. TCP is not affected. */
    public void removeDevice() {
        world.change(() -> {
            if (!device().isRemoved()) {
                device().remove();
            }
        });
    }

    /** Adds a new device, with its port up, in place of the one that was removed. */
    public void restoreDevice() {
        world.change(() -> {
            if (device().isRemoved()) {
                host.replaceDevice();
            }
        });
    }

    /**
     * Kills the nodes on this host, as SIGKILL does: they send their peers no CLOSE, and the kernel closes their
     * sockets. They count as closed, and new nodes can be opened. For a loss of power,
     * {@link TestNetwork#partition} first.
     */
    public void crash() {
        List<LiveNode> killed = world.call(() -> {
            world.checkRunning();
            return takeNodes();
        });
        killed.forEach(LiveNode::forgiveLeaks);
        LiveNode.kill(killed);
    }

    /** Returns the host's name. */
    @Override
    public String toString() {
        return host.toString();
    }

    Host simulated() {
        return host;
    }

    List<LiveNode> takeNodes() {
        List<LiveNode> taken = List.copyOf(nodes);
        nodes.clear();
        return taken;
    }

    private Device device() {
        if (!rdma) {
            throw new IllegalStateException(this + " has no RDMA device: add it with rdmaHost");
        }
        return host.device();
    }
}
