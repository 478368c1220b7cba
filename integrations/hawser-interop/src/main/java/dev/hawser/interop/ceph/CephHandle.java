package dev.hawser.interop.ceph;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.spi.verbs.Waits;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** A stream as the application holds it. */
final class CephHandle implements CephStream {
    private final CephLink link;
    private final long closeTimeoutNs;
    private final AtomicBoolean closing = new AtomicBoolean();

    CephHandle(CephLink link) {
        this.link = link;
        this.closeTimeoutNs = link.host().nanos(Option.CLOSE_TIMEOUT);
    }

    @Override
    public InetSocketAddress localAddress() {
        return link.socket.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return link.socket.remoteAddress();
    }

    @Override
    public Transport transport() {
        return link.transport();
    }

    @Override
    public long count(Counter counter) {
        return link.count(counter);
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        return read(into, ChronoUnit.FOREVER.getDuration());
    }

    @Override
    public int read(ByteBuffer into, Duration timeout) throws IOException {
        checkOpen();
        try {
            return link.input.read(into, Waits.nanos(timeout));
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return write(from, ChronoUnit.FOREVER.getDuration());
    }

    @Override
    public int write(ByteBuffer from, Duration timeout) throws IOException {
        checkOpen();
        try {
            return link.output.write(from, Waits.nanos(timeout));
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    @Override
    public boolean isOpen() {
        return !closing.get();
    }

    @Override
    public void close() throws IOException {
        boolean first = isOpen();
        CompletableFuture<Void> closed = closeAsync();
        if (Waits.awaitClose("the stream to " + link.peer(), closed, closeTimeoutNs) && first && link.lostData()) {
            throw Waits.during("close", (HawserException) closed.exceptionNow());
        }
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        closing.set(true);
        link.shut();
        link.host().execute(link::close);
        return closed();
    }

    @Override
    public void abort() {
        closing.set(true);
        link.abort();
    }

    @Override
    public CompletableFuture<Void> closed() {
        return Waits.view(link.closed);
    }

    @Override
    public String toString() {
        return "CephStream[" + link.detail() + "]";
    }

    private void checkOpen() throws ClosedChannelException {
        if (!isOpen()) {
            throw new ClosedChannelException();
        }
    }

    private static IOException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return (IOException) new InterruptedIOException(cause.getMessage()).initCause(cause);
    }
}
