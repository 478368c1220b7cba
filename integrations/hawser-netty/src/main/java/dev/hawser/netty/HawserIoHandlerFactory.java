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
 * Makes the handlers of an event loop group, which share one memory-limit and one pinned-limit, and shows what they hold.
 * Thread-safe, and waits for no loop. Each handler belongs to its event loop, so there is nothing to close here. One
 * that cannot be made is a {@link ChannelException}.
 */
public final class HawserIoHandlerFactory implements IoHandlerFactory {
    private final EmbeddedNode.Factory hosts;
    private final List<Node> nodes = new CopyOnWriteArrayList<>();

    HawserIoHandlerFactory(EmbeddedNode.Factory hosts) {
        this.hosts = hosts;
    }

    @Override
    public IoHandler newHandler(ThreadAwareExecutor executor) {
        try {
            EmbeddedNode host = hosts.open();
            nodes.add(host.node());
            return new EngineHandler(executor, host);
        } catch (HawserException e) {
            throw new ChannelException(e.getMessage(), e);
        }
    }

    /** Returns the ledger: a tree for each event loop. It is empty once they have all terminated. */
    public List<Resource> resources() {
        return nodes.stream().flatMap(node -> node.resources().stream()).toList();
    }

    /** Returns a counter's total over all channels, past and present. */
    public long count(Counter counter) {
        return nodes.stream().mapToLong(node -> node.count(counter)).sum();
    }
}
