package dev.hawser.netty;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Resource;
import dev.hawser.spi.eventloop.EmbeddedNode;
import io.netty.channel.ChannelException;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerFactory;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Creates the I/O handlers of an event loop group, and reports their resources and counters. The handlers share one
 * memory-limit and one pinned-limit. Thread-safe, and no method waits for a loop. Each handler belongs to its event
 * loop, so there is nothing to close here. A failure to create a handler is thrown as a {@link ChannelException}.
 */
public final class HawserIoHandlerFactory implements IoHandlerFactory {
    private final EmbeddedNode.Factory nodeFactory;
    private final List<Node> nodes = new CopyOnWriteArrayList<>();

    HawserIoHandlerFactory(EmbeddedNode.Factory nodeFactory) {
        this.nodeFactory = nodeFactory;
    }

    @Override
    public IoHandler newHandler(ThreadAwareExecutor executor) {
        try {
            EmbeddedNode host = nodeFactory.open();
            nodes.add(host.node());
            return new EngineHandler(executor, host);
        } catch (HawserException e) {
            throw new ChannelException(e.getMessage(), e);
        }
    }

    /**
     * Returns the open resources, as one tree for each event loop. The list is empty once all the loops
     * have terminated.
     */
    public List<Resource> resources() {
        return nodes.stream().flatMap(node -> node.resources().stream()).toList();
    }

    /** Returns a counter's total over all channels, past and present. */
    public long count(Counter counter) {
        return nodes.stream().mapToLong(node -> node.count(counter)).sum();
    }
}
