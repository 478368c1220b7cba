package dev.hawser.internal.node;

import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.handshake.NodeServices;
import java.util.Objects;

/** A node, as Hawser's other modules see it. */
public interface Hosting {
    static Hosting of(Node node) {
        if (Objects.requireNonNull(node, "node") instanceof Hosting hosting) {
            return hosting;
        }
        throw new IllegalArgumentException("this " + node.getClass().getName() + " is not a node that Hawser opened");
    }

    NodeServices node();

    /**
     * Returns the node's options with {@code overrides} applied, for something that is about to be opened. The node's
     * close will then wait for at least their close-timeout.
     */
    Options merge(Options overrides);
}
