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
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.remote.Awaited;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.StreamHandle;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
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
final class ConnectionHandle extends StreamHandle implements Connection, Owned, Exposing {
    private final Link link;
    private final Terms terms;
    private final Streams streams;
    private final Counters counters;
    private final Map<Integer, Stream> handles = new ConcurrentHashMap<>();
    private final AtomicBoolean closing = new AtomicBoolean();

    ConnectionHandle(Link link, Terms terms, Streams streams, Counters counters) {
        super(streams.get(0), () -> link.handle().close());
        this.link = link;
        this.terms = terms;
        this.streams = streams;
        this.counters = counters;
    }

    @Override
    public Owner owner() {
        return link;
    }

    @Override
    public Transport transport() {
        return link.transport();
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
        return terms.local();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return terms.remote();
    }

    @Override
    public String peerName() {
        return terms.peer().name();
    }

    @Override
    public int maxMessageSize() {
        return terms.peer().maxMessageSize();
    }

    @Override
    public Exposure expose(Owner lease, Region region, Access access) throws HawserException {
        return remote("expose").expose(lease, region, access);
    }

    @Override
    public void transfer(List<Transfer> batch, Duration timeout) throws HawserException, InterruptedException {
        Gate.refuseOnLoop("transfer");
        start(batch, timeout, Awaited.Sequel.NONE).await();
    }

    @Override
    public void transfer(List<Transfer> batch, byte[] notice, Duration timeout)
            throws HawserException, InterruptedException {
        Gate.refuseOnLoop("transfer");
        start(batch, timeout, sending(notice)).await();
    }

    @Override
    public CompletableFuture<Void> transferAsync(List<Transfer> batch, Duration timeout) {
        return startAsync(batch, timeout, Awaited.Sequel.NONE);
    }

    @Override
    public CompletableFuture<Void> transferAsync(List<Transfer> batch, byte[] notice, Duration timeout) {
        return startAsync(batch, timeout, sending(notice));
    }

    @Override
    public void startTransfer(List<Transfer> batch, Duration timeout, TransferHandler handler) throws HawserException {
        remote("transfer").transfer(batch, Gate.nanos(timeout), Objects.requireNonNull(handler, "handler"));
    }

    @Override
    public Duration keepAlive(long leaseId, Duration timeout) throws HawserException, InterruptedException {
        Gate.refuseOnLoop("keepAlive");
        long timeoutNs = Gate.nanos(timeout);
        return Failures.await(
                "keepAlive",
                keepAliveAsync(leaseId, timeout),
                timeoutNs,
                () -> terms.peerAddress() + " did not answer within " + Units.time(timeoutNs));
    }

    @Override
    public CompletableFuture<Duration> keepAliveAsync(long leaseId, Duration timeout) {
        try {
            return link.remote().memory().renew(leaseId, Gate.nanos(timeout));
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public Executor executor() {
        return task -> {
            if (!link.loop().execute(Objects.requireNonNull(task, "task"))) {
                throw new RejectedExecutionException("the node is closed");
            }
        };
    }

    @Override
    public long count(Counter counter) {
        return counters.get(counter);
    }

    @Override
    public void close() throws IOException {
        boolean first = startClose();
        if (Loop.current() != null) {
            return;
        }
        long timeoutNs = terms.options().get(Option.CLOSE_TIMEOUT).toNanos() + Failures.LOOP_GRACE_NS;
        try {
            // The connection keeps the deadline itself. This wait only gives up on a loop that has stopped doing so.
            for (long seen = -1; seen != streams.confirmedBytes(); ) {
                seen = streams.confirmedBytes();
                if (Failures.awaitOrCancel(closed(), timeoutNs)) {
                    break;
                }
            }
            Failures.await(
                    "close",
                    closed(),
                    0,
                    () -> "a handler is blocking the loop of the connection to " + terms.peerAddress());
        } catch (HawserException e) {
            if (first && (link.lostData() || !link.isClosed())) {
                throw e;
            }
        } catch (InterruptedException e) {
            abort();
            Thread.currentThread().interrupt();
            throw (IOException) new InterruptedIOException(
                            "close was interrupted, so the connection to " + terms.peerAddress() + " was aborted")
                    .initCause(e);
        }
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        startClose();
        return closed();
    }

    @Override
    public void abort() {
        closing.set(true);
        HawserException reason =
                new HawserException.Closed("the connection to " + terms.peerAddress() + " was aborted", null);
        streams.shut(reason);
        link.abortSoon(reason);
    }

    @Override
    public CompletableFuture<Void> closed() {
        return Failures.view(link.closedFuture());
    }

    @Override
    public String toString() {
        return "Connection[" + link.detail() + "]";
    }

    private RemoteMemory remote(String operation) throws HawserException {
        try {
            return link.remote().memory();
        } catch (HawserException e) {
            throw Failures.during(operation, e);
        }
    }

    private Awaited start(List<Transfer> batch, Duration timeout, Awaited.Sequel after) throws HawserException {
        return remote("transfer").transfer(batch, Gate.nanos(timeout), after);
    }

    private CompletableFuture<Void> startAsync(List<Transfer> batch, Duration timeout, Awaited.Sequel after) {
        try {
            return start(batch, timeout, after).done();
        } catch (HawserException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private Awaited.Sequel sending(byte[] notice) {
        if (notice.length > maxMessageSize()) {
            throw new IllegalArgumentException("a notice of " + notice.length
                    + " bytes is over the peer's max-message-size of " + maxMessageSize());
        }
        MemorySegment copy = MemorySegment.ofArray(notice.clone());
        return () -> send(copy);
    }

    /** Always through the loop's queue: a handler that closes is in the middle of a frame. */
    private boolean startClose() {
        boolean first = closing.compareAndSet(false, true);
        if (first) {
            streams.shut(link.closedHere());
            link.loop().execute(link::closePatiently);
        }
        return first;
    }
}
