package dev.hawser.internal.handshake;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listener as the application holds it: the established connections that it has yet to take. Thread-safe. */
final class AcceptQueue implements Listener, Owned {
    static final String CLOSED = "is closed";

    private final Owner acceptor;
    private final Owner links;
    private final InetSocketAddress address;
    private final Queue<ConnectionState> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger waiting = new AtomicInteger();
    private final AtomicReference<@Nullable Consumer<Connection>> handler = new AtomicReference<>();

    /** The connections that have opened and not ended, whether or not they have been accepted. */
    private final Set<ConnectionState> live = ConcurrentHashMap.newKeySet();

    private final WaitQueue waiters = new WaitQueue();
    private volatile boolean shut;
    private volatile String shutReason = CLOSED;

    AcceptQueue(Owner acceptor, Owner links, InetSocketAddress address) {
        this.acceptor = acceptor;
        this.links = links;
        this.address = address;
    }

    @Override
    public Owner owner() {
        return acceptor;
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public Connection accept() throws HawserException, InterruptedException {
        return accept(WaitQueue.FOREVER);
    }

    @Override
    public Connection accept(Duration timeout) throws HawserException, InterruptedException {
        return accept(WaitQueue.nanos(timeout));
    }

    @Override
    public void onAccept(Consumer<Connection> connectionHandler) {
        if (!handler.compareAndSet(null, Objects.requireNonNull(connectionHandler, "handler"))) {
            throw new IllegalStateException("this listener already has an onAccept handler");
        }
        dispatch();
    }

    @Override
    public void close() {
        Failures.awaitClose("the listener on " + Addresses.format(address), closeAsync(), 0);
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        shut(CLOSED);
        return Closing.start(acceptor);
    }

    @Override
    public CompletableFuture<Void> drain(Duration timeout) {
        Objects.requireNonNull(timeout, "timeout");
        return closeAsync()
                .thenCompose(_ -> CompletableFuture.allOf(live.stream()
                        .map(connection -> connection.handle().drain(timeout).handle((_, _) -> true))
                        .toArray(CompletableFuture<?>[]::new)));
    }

    /** Compares by owner, so that a lease's item equals the attached listener even if the testkit wrapped that. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Owned owned && owned.owner().equals(acceptor);
    }

    @Override
    public int hashCode() {
        return acceptor.hashCode();
    }

    @Override
    public String toString() {
        return "Listener[" + Addresses.format(address) + "]";
    }

    int waiting() {
        return waiting.get();
    }

    void add(ConnectionState connection) {
        live.add(connection);
        connection.whenClosed(() -> live.remove(connection));
        waiting.incrementAndGet();
        queue.add(connection);
        dispatch();
    }

    void shut(String why) {
        if (!shut) {
            shutReason = why;
        }
        shut = true;
        dispatch();
    }

    private boolean shouldWake() {
        return shut || !queue.isEmpty() || handler.get() != null;
    }

    private Connection accept(long timeoutNs) throws HawserException, InterruptedException {
        for (long leftNs = timeoutNs; leftNs >= 0; leftNs = waiters.await("accept", leftNs, this::shouldWake)) {
            if (shut) {
                throw new HawserException.Closed(
                        "accept failed: the listener on " + Addresses.format(address) + " " + shutReason, null);
            }
            if (handler.get() != null) {
                throw new IllegalStateException("this listener's connections go to its onAccept handler");
            }
            ConnectionState connection = take();
            if (connection != null) {
                // The move fails if the connection has ended. It then needs no owner, and its messages stay readable.
                connection.moveTo(links);
                return connection.handle();
            }
        }
        throw new HawserException.Timeout(
                "accept failed: no connection came to " + Addresses.format(address) + " within "
                        + Units.time(timeoutNs),
                null);
    }

    private @Nullable ConnectionState take() {
        ConnectionState connection = queue.poll();
        if (connection != null) {
            waiting.decrementAndGet();
        }
        return connection;
    }

    private void dispatch() {
        waiters.signal();
        Consumer<Connection> to = handler.get();
        for (ConnectionState connection; (shut || to != null) && (connection = take()) != null; ) {
            if (shut || to == null) {
                connection.abortUnseen();
            } else {
                deliver(connection, to);
            }
        }
    }

    private void deliver(ConnectionState connection, Consumer<Connection> to) {
        connection.moveTo(links);
        Runnable run = () -> {
            try {
                to.accept(connection.handle());
            } catch (Throwable e) {
                connection.loop().errors().report("an accept handler failed, which aborts its connection", e);
                connection.abort(new HawserException.Closed(
                        "the connection was aborted because the accept handler threw " + ErrorLog.describe(e), e));
            }
        };
        // Run the handler at once if possible, so that it can set onMessage before the first message arrives.
        if (connection.loop().inLoop()) {
            run.run();
        } else {
            connection.loop().execute(run);
        }
    }
}
