package dev.hawser.testkit.sim;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.node.DrivenNode;
import dev.hawser.internal.node.Nodes;
import dev.hawser.testkit.sim.os.SimProcess;
import java.util.ArrayList;
import java.util.List;

/** The real engine in a simulated process. Only the non-blocking forms of its API can be used. */
public final class SimNode {
    private final Node node;
    private final SimProcess process;
    private final List<LoopDriver> drivers = new ArrayList<>();

    private SimNode(Node node, SimProcess process) {
        this.node = node;
        this.process = process;
    }

    public static SimNode open(SimFabric fabric, Options options) throws HawserException {
        int pollers = fabric.pollers().size();
        DrivenNode driven = Nodes.driven(fabric, options);
        SimNode opened = new SimNode(driven.node(), fabric.process());
        for (Loop loop : driven.loops()) {
            opened.drivers.add(new LoopDriver(loop, fabric.pollers().get(pollers++), fabric.process()));
        }
        opened.drivers.forEach(LoopDriver::start);
        return opened;
    }

    public Node node() {
        return node;
    }

    public SimProcess process() {
        return process;
    }

    /** Returns how many turns its loops have run. */
    public long turns() {
        long turns = 0;
        for (LoopDriver driver : drivers) {
            turns += driver.turns();
        }
        return turns;
    }

    /** Returns whether all its loops have ended. */
    public boolean isStopped() {
        return drivers.stream().allMatch(LoopDriver::isStopped);
    }
}
