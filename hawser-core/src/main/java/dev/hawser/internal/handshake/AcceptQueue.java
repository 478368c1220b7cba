package dev.hawser.internal.handshake;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Gate;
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
import java.util.concurrent.CompletableFuture;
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
    private final Queue<Link> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger waiting = new AtomicInteger();
    private final AtomicReference<@Nullable Consumer<Connection>> handler = new AtomicReference<>();
    private final Gate gate = new Gate();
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
        return accept(Gate.FOREVER);
    }

    @Override
    public Connection accept(Duration timeout) throws HawserException, InterruptedException {
        return accept(Gate.nanos(timeout));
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

    /** The testkit's leak check wraps listeners, and a lease must list one as equal to what was attached. */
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

    void add(Link link) {
        waiting.incrementAndGet();
        queue.add(link);
        dispatch();
    }

    void shut(String why) {
        if (!shut) {
            shutReason = why;
        }
        shut = true;
        dispatch();
    }

    private boolean worthWaking() {
        return shut || !queue.isEmpty() || handler.get() != null;
    }

    private Connection accept(long timeoutNs) throws HawserException, InterruptedException {
        for (long leftNs = timeoutNs; leftNs >= 0; leftNs = gate.await("accept", leftNs, this::worthWaking)) {
            if (shut) {
                throw new HawserException.Closed(
                        "accept failed: the listener on " + Addresses.format(address) + " " + shutReason, null);
            }
            if (handler.get() != null) {
                throw new IllegalStateException("this listener's connections go to its onAccept handler");
            }
            Link link = take();
            if (link != null) {
                // One that has ended meanwhile cannot move, and needs no owner; its messages can still be read.
                link.moveTo(links);
                return link.handle();
            }
        }
        throw new HawserException.Timeout(
                "accept failed: no connection came to " + Addresses.format(address) + " within "
                        + Units.time(timeoutNs),
                null);
    }

    private @Nullable Link take() {
        Link link = queue.poll();
        if (link != null) {
            waiting.decrementAndGet();
        }
        return link;
    }

    private void dispatch() {
        gate.signal();
        Consumer<Connection> to = handler.get();
        for (Link link; (shut || to != null) && (link = take()) != null; ) {
            if (shut || to == null) {
                link.handle().abort();
            } else {
                hand(link, to);
            }
        }
    }

    private void hand(Link link, Consumer<Connection> to) {
        link.moveTo(links);
        Runnable run = () -> {
            try {
                to.accept(link.handle());
            } catch (Throwable e) {
                link.loop().errors().report("an accept handler failed, which aborts its connection", e);
                link.abort(new HawserException.Closed(
                        "the connection was aborted because the accept handler threw " + ErrorLog.describe(e), e));
            }
        };
        // At once if possible, so that the handler's onMessage is in place before the first message.
        if (link.loop().inLoop()) {
            run.run();
        } else {
            link.loop().execute(run);
        }
    }
}
