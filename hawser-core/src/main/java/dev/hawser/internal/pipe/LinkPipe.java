package dev.hawser.internal.pipe;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.path.Landing;
import dev.hawser.internal.stream.ByteStream;
import dev.hawser.internal.stream.StreamHandle;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A Hawser connection's first stream. */
final class LinkPipe implements Pipe {
    /** A socket's reset follows what is on the wire already, so a device gets this long to send what it has been given. */
    private static final long LAST_SENDS_NS = 20_000_000;

    private final Link link;
    private final Connection connection;
    private final ByteStream stream;

    private LinkPipe(Link link, Events events) {
        this.link = link;
        this.connection = link.handle();
        this.stream = ((StreamHandle) connection).asBytes(events::onBytes, link::onlyPath);
        stream.setPaused(true);
        link.landIn(new Landing() {
            @Override
            public @Nullable MemorySegment lend(int bytes) {
                return events.lend(bytes);
            }

            @Override
            public void takeBack() {
                events.takeBack();
            }
        });
    }

    static void open(Link link, Events events) {
        Connection connection = link.handle();
        LinkPipe pipe = new LinkPipe(link, events);
        events.onOpened(pipe);
        var _ = pipe.stream.allArrived().whenComplete((_, _) -> events.onHangUp());
        connection.onWritable(events::onWritable);
        var _ = connection.inputEnded().whenComplete((_, error) -> events.onInputEnded((HawserException) error));
        link.whenClosed(events::onWritable);
    }

    @Override
    public InetSocketAddress localAddress() {
        return connection.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public Transport transport() {
        return connection.transport();
    }

    @Override
    public long count(Counter counter) {
        return connection.count(counter);
    }

    @Override
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        return stream.write(parts, count, bytes);
    }

    @Override
    public void consumed(int bytes) {
        stream.consumed(bytes);
    }

    @Override
    public void setPaused(boolean paused) {
        stream.setPaused(paused);
    }

    @Override
    public boolean needsLinger() {
        return !link.isClosed();
    }

    @Override
    public void whenClosed(Runnable action) {
        link.whenClosed(action);
    }

    @Override
    public @Nullable HawserException loss() {
        return link.failureThatLostData();
    }

    @Override
    public void shutdownOutput() {
        connection.shutdownOutput();
    }

    @Override
    public void close() {
        stream.dropInput();
        var _ = connection.closeAsync();
    }

    @Override
    public void abort() {
        stream.dropInput();
        if (connection.transport().rdma() && link.isCarrying()) {
            link.abortAfter(LAST_SENDS_NS);
        } else {
            connection.abort();
        }
    }
}
