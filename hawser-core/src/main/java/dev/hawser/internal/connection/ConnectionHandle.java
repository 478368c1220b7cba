package dev.hawser.internal.connection;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.Stream;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.Transport;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.remote.TransferFuture;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.StreamHandle;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection as the application holds it. Thread-safe. */
final class ConnectionHandle extends StreamHandle implements Connection, Owned, RegionExposer {
    private final ConnectionState connection;
    private final Negotiated negotiated;
    private final Streams streams;
    private final Map<Integer, Stream> handles = new ConcurrentHashMap<>();
    private final AtomicBoolean closing = new AtomicBoolean();

    ConnectionHandle(ConnectionState connection) {
        super(connection.streams().get(0), () -> connection.handle().close());
        this.connection = connection;
        this.negotiated = connection.negotiated();
        this.streams = connection.streams();
    }

    @Override
    public Owner owner() {
        return connection;
    }

    @Override
    public Transport transport() {
        return connection.transport();
    }

    @Override
    public Stream stream(int id) {
        if (id < 0 || id >= streams.limit()) {
            throw new IllegalArgumentException("stream " + id + " is outside the 0 to " + (streams.limit() - 1)
                    + " that both ends allow; raise the streams option");
        }
        return id == 0 ? this : handles.computeIfAbsent(id, _ -> new StreamHandle(streams.get(id), this));
    }

    @Override
    public InetSocketAddress localAddress() {
        return negotiated.local();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return negotiated.remote();
    }

    @Override
    public String peerName() {
        return negotiated.peer().name();
    }

    @Override
    public List<X509Certificate> peerCertificates() {
        return negotiated.security().certificates();
    }

    @Override
    public int maxMessageSize() {
        return negotiated.peer().maxMessageSize();
    }

    @Override
    public Exposure expose(Owner lease, Region region, Access access) throws HawserException {
        return remote("expose").expose(lease, region, access);
    }

    @Override
    public void transfer(List<Transfer> batch, Duration timeout) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("transfer");
        start(batch, timeout, TransferFuture.AfterSuccess.NONE).await();
    }

    @Override
    public void transfer(List<Transfer> batch, byte[] notice, Duration timeout)
            throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("transfer");
        start(batch, timeout, sending(notice)).await();
    }

    @Override
    public CompletableFuture<Void> transferAsync(List<Transfer> batch, Duration timeout) {
        return startAsync(batch, timeout, TransferFuture.AfterSuccess.NONE);
    }

    @Override
    public CompletableFuture<Void> transferAsync(List<Transfer> batch, byte[] notice, Duration timeout) {
        return startAsync(batch, timeout, sending(notice));
    }

    @Override
    public void startTransfer(List<Transfer> batch, Duration timeout, TransferHandler handler) throws HawserException {
        remote("transfer").transfer(batch, WaitQueue.nanos(timeout), Objects.requireNonNull(handler, "handler"));
    }

    @Override
    public Duration keepAlive(long leaseId, Duration timeout) throws HawserException, InterruptedException {
        WaitQueue.refuseOnLoop("keepAlive");
        long timeoutNs = WaitQueue.nanos(timeout);
        return Failures.await(
                "keepAlive",
                keepAliveAsync(leaseId, timeout),
                timeoutNs,
                () -> negotiated.peerAddress() + " did not answer within " + Units.time(timeoutNs));
    }

    @Override
    public CompletableFuture<Duration> keepAliveAsync(long leaseId, Duration timeout) {
        try {
            return connection.remote().memory().renew(leaseId, WaitQueue.nanos(timeout));
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public Executor executor() {
        return task -> {
            if (!connection.loop().execute(Objects.requireNonNull(task, "task"))) {
                throw new RejectedExecutionException("the node is closed");
            }
        };
    }

    @Override
    public long count(Counter counter) {
        return connection.counters().get(counter);
    }

    @Override
    public void close() throws IOException {
        boolean first = startClose();
        if (Loop.current() != null) {
            return;
        }
        long timeoutNs = negotiated.options().get(Option.CLOSE_TIMEOUT).toNanos() + Failures.LOOP_GRACE_NS;
        try {
            // The loop enforces the close-timeout, so this wait gives up only if the loop is blocked. It goes on for as
            // long as the peer confirms more, and a timeout cancels only that view of the future.
            for (long seen = -1; seen != streams.progress(); ) {
                seen = streams.progress();
                if (Failures.awaitOrCancel(closed(), timeoutNs)) {
                    break;
                }
            }
            // This only reads the outcome.
            Failures.await(
                    "close",
                    closed(),
                    0,
                    () -> "a handler is blocking the loop of the connection to " + negotiated.peerAddress());
        } catch (HawserException e) {
            if (first && (connection.lostData() || !connection.isClosed())) {
                throw e;
            }
        } catch (InterruptedException e) {
            // A later call must not drop what the first is still delivering.
            if (first) {
                abort();
            }
            Thread.currentThread().interrupt();
            throw (IOException) new InterruptedIOException("close was interrupted, so the connection to "
                            + negotiated.peerAddress() + (first ? " was aborted" : " may still be closing"))
                    .initCause(e);
        }
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        startClose();
        return closed();
    }

    @Override
    public CompletableFuture<Void> drain(Duration timeout) {
        connection.drainRequests(WaitQueue.nanos(timeout));
        return closed();
    }

    @Override
    public void abort() {
        closing.set(true);
        HawserException reason =
                new HawserException.Closed("the connection to " + negotiated.peerAddress() + " was aborted", null);
        streams.shut(reason);
        connection.abortSoon(reason);
    }

    @Override
    public CompletableFuture<Void> closed() {
        return Failures.view(connection.closedFuture());
    }

    @Override
    public String toString() {
        return "Connection[" + connection.detail() + "]";
    }

    private RemoteMemory remote(String operation) throws HawserException {
        try {
            return connection.remote().memory();
        } catch (HawserException e) {
            throw Failures.during(operation, e);
        }
    }

    private TransferFuture start(List<Transfer> batch, Duration timeout, TransferFuture.AfterSuccess after)
            throws HawserException {
        return remote("transfer").transfer(batch, WaitQueue.nanos(timeout), after);
    }

    private CompletableFuture<Void> startAsync(
            List<Transfer> batch, Duration timeout, TransferFuture.AfterSuccess after) {
        try {
            return start(batch, timeout, after).done();
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private TransferFuture.AfterSuccess sending(byte[] notice) {
        if (notice.length > maxMessageSize()) {
            throw new IllegalArgumentException("a notice of " + notice.length
                    + " bytes is over the peer's max-message-size of " + maxMessageSize());
        }
        MemorySegment copy = MemorySegment.ofArray(notice.clone());
        return () -> send(copy);
    }

    /**
     * Starts the close, and returns whether this is the first call. The close always goes through the loop's queue,
     * because the caller may be a handler that runs in the middle of a frame.
     */
    private boolean startClose() {
        boolean first = closing.compareAndSet(false, true);
        if (first) {
            streams.shut(connection.closedError());
            connection.loop().execute(connection::closeForApplication);
        }
        return first;
    }
}
