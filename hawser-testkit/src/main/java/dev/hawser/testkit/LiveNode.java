package dev.hawser.testkit;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.node.Nodes;
import java.util.List;

/** A node with real threads in a simulated process. */
final class LiveNode {
    private final LiveProcess process;
    private final Node engine;
    private final Trail trail = new Trail();
    private final Node node;

    LiveNode(LiveProcess process, Options options) throws HawserException {
        this.process = process;
        this.engine = Nodes.threaded(process.fabric(), options);
        this.node = trail.follow(engine);
    }

    /** Kills the processes in one step, so that none sees another die, and waits for the nodes' threads to end. */
    static void kill(List<LiveNode> nodes) {
        if (!nodes.isEmpty()) {
            nodes.getFirst().process.world().run(() -> nodes.forEach(node -> node.process.kill()));
        }
        // Every fabric call fails from now on, so the engine ends its connections and wakes those who wait on them.
        nodes.forEach(node -> node.engine.close());
    }

    /** Returns the node as the application gets it. */
    Node node() {
        return node;
    }

    LiveProcess process() {
        return process;
    }

    boolean isClosed() {
        return process.holdsNothing();
    }

    void keepLeaks() {
        trail.seal();
    }

    void forgiveLeaks() {
        trail.markClosed();
    }
}
