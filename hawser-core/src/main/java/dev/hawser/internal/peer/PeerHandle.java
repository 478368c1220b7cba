package dev.hawser.internal.peer;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A named link as the application holds it. Thread-safe. */
final class PeerHandle implements Peer, Owned {
    private final Owner link;
    private final String name;
    private final long closeTimeoutNs;
    private final WaitQueue waiters = new WaitQueue();
    private volatile @Nullable Connection connection;
    private volatile @Nullable HawserException lastFailure;
    private volatile boolean shut;
    private volatile String shutReason = "is closed";

    PeerHandle(Owner link, String name, Options options) {
        this.link = link;
        this.name = name;
        this.closeTimeoutNs = options.get(Option.CLOSE_TIMEOUT).toNanos();
    }

    @Override
    public Owner owner() {
        return link;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Optional<Connection> connection() {
        return Optional.ofNullable(shut ? null : connection);
    }

    @Override
    public Connection awaitConnection(Duration timeout) throws HawserException, InterruptedException {
        for (long leftNs = WaitQueue.nanos(timeout);
                leftNs >= 0;
                leftNs = waiters.await("awaitConnection", leftNs, this::shouldWake)) {
            if (shut) {
                throw new HawserException.Closed("the link '" + name + "' " + shutReason, null);
            }
            Connection up = connection;
            if (up != null) {
                return up;
            }
        }
        HawserException last = lastFailure;
        throw new HawserException.Timeout(
                "the link '" + name + "' did not come up within " + Units.time(WaitQueue.nanos(timeout))
                        + (last == null ? "" : ": " + last.getMessage()),
                last);
    }

    @Override
    public void close() {
        Failures.awaitClose("the link '" + name + "'", closeAsync(), closeTimeoutNs);
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        shut();
        return Closing.start(link);
    }

    @Override
    public String toString() {
        return "Peer[" + name + "]";
    }

    void setConnection(@Nullable Connection value) {
        connection = value;
        waiters.signal();
    }

    void note(Event event) {
        if (event instanceof Retrying retrying) {
            lastFailure = retrying.cause();
        } else if (event instanceof Down down) {
            lastFailure = down.cause();
        }
    }

    void shut(String why) {
        shutReason = why;
        shut();
    }

    void shut() {
        shut = true;
        waiters.signal();
    }

    private boolean shouldWake() {
        return shut || connection != null;
    }
}
