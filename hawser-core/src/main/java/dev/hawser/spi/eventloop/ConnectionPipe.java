package dev.hawser.spi.eventloop;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.path.FrameAllocator;
import dev.hawser.internal.stream.ByteStream;
import dev.hawser.internal.stream.StreamHandle;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link Pipe} over stream 0 of a Hawser connection. */
final class ConnectionPipe implements Pipe {
    /**
     * How long an abort over RDMA waits for the device to send what has been posted. This imitates TCP, where a reset
     * arrives after the data that was already sent.
     */
    private static final long LAST_SENDS_NS = 20_000_000;

    private final ConnectionState connection;
    private final Connection handle;
    private final ByteStream stream;

    private ConnectionPipe(ConnectionState connection, Events events) {
        this.connection = connection;
        this.handle = connection.handle();
        this.stream = ((StreamHandle) handle).asBytes(events::onBytes, connection::onlyPath);
        stream.setPaused(true);
        connection.readLargeFramesInto(new FrameAllocator() {
            @Override
            public @Nullable MemorySegment allocate(int bytes) {
                return events.allocate(bytes);
            }

            @Override
            public void free() {
                events.free();
            }
        });
    }

    static void open(ConnectionState connection, Events events) {
        Connection handle = connection.handle();
        ConnectionPipe pipe = new ConnectionPipe(connection, events);
        events.onOpened(pipe);
        var _ = pipe.stream.allArrived().whenComplete((_, _) -> events.onHangUp());
        handle.onWritable(events::onWritable);
        var _ = handle.inputEnded().whenComplete((_, error) -> events.onInputEnded((HawserException) error));
        connection.whenClosed(events::onWritable);
    }

    @Override
    public InetSocketAddress localAddress() {
        return handle.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return handle.remoteAddress();
    }

    @Override
    public Transport transport() {
        return handle.transport();
    }

    @Override
    public List<X509Certificate> peerCertificates() {
        return handle.peerCertificates();
    }

    @Override
    public long count(Counter counter) {
        return handle.count(counter);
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
        return !connection.isClosed();
    }

    @Override
    public void whenClosed(Runnable action) {
        connection.whenClosed(action);
    }

    @Override
    public @Nullable HawserException loss() {
        return connection.failureThatLostData();
    }

    @Override
    public void shutdownOutput() {
        handle.shutdownOutput();
    }

    @Override
    public void close() {
        stream.dropInput();
        var _ = handle.closeAsync();
    }

    @Override
    public void abort() {
        stream.dropInput();
        if (handle.transport().rdma() && connection.phase().carriesData()) {
            connection.abortAfter(LAST_SENDS_NS);
        } else {
            handle.abort();
        }
    }
}
