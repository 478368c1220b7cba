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
        events.onOpened(new LinkPipe(link, events));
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
    public void shutdownOutput() {
        connection.shutdownOutput();
    }

    @Override
    public void close() {
        var _ = connection.closeAsync();
    }

    @Override
    public void abort() {
        if (connection.transport().rdma() && link.isCarrying()) {
            link.abortAfter(LAST_SENDS_NS);
        } else {
            connection.abort();
        }
    }
}
