package dev.hawser.internal.lease;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Region;
import dev.hawser.internal.connection.Exposing;
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** A lease as the application holds it. Thread-safe. */
final class LeaseHandle implements Lease {
    private final Grant grant;
    private final Duration timeToLive;

    LeaseHandle(Grant grant, Duration timeToLive) {
        this.grant = grant;
        this.timeToLive = timeToLive;
    }

    @Override
    public long id() {
        return grant.id();
    }

    @Override
    public Duration timeToLive() {
        return timeToLive;
    }

    @Override
    public Duration timeLeft() {
        return Duration.ofNanos(grant.timeLeftNs());
    }

    @Override
    public boolean isLive() {
        return grant.isLive();
    }

    @Override
    public void keepAlive() throws HawserException {
        if (!grant.renew()) {
            throw notLive("keepAlive", "the lease");
        }
    }

    @Override
    public <T extends AutoCloseable> T attach(T item) throws HawserException {
        if (!Items.attach(grant, item)) {
            throw isLive() ? itemEnding("attach") : notLive("attach", "the lease");
        }
        return item;
    }

    @Override
    public boolean detach(AutoCloseable item) {
        return Items.detach(grant, item);
    }

    @Override
    public void move(AutoCloseable item, Lease target) throws HawserException {
        if (!(Objects.requireNonNull(target, "target") instanceof LeaseHandle to) || !to.grant.sharesTreeWith(grant)) {
            throw new IllegalArgumentException("an item can only move to a lease of the same node");
        }
        if (!Items.move(grant, item, to.grant)) {
            if (!isLive()) {
                throw notLive("move", "the item's lease");
            }
            throw to.isLive() ? itemEnding("move") : to.notLive("move", "the target lease");
        }
    }

    @Override
    public List<AutoCloseable> items() {
        return Items.of(grant);
    }

    @Override
    public void tieTo(Connection connection) {
        grant.leases().ties().add(grant, Items.entryOf(grant, connection));
    }

    @Override
    public Exposure expose(Connection connection, Region region, Access access) throws HawserException {
        Items.entryOf(grant, connection);
        Objects.requireNonNull(region, "region");
        Objects.requireNonNull(access, "access");
        if (!isLive()) {
            throw notLive("expose", "the lease");
        }
        return ((Exposing) connection).expose(grant, region, access);
    }

    @Override
    public void revoke() {
        Gate.refuseOnLoop("revoke");
        grant.revoke();
        // An item cannot wait for its own close, and the engine's items were gone before that began.
        if (grant.isClosed() || ForeignItem.isClosingFor(grant)) {
            return;
        }
        CompletableFuture<Void> closed = new CompletableFuture<>();
        grant.whenClosed(() -> Failures.settle(closed, null));
        if (!Failures.awaitClose("a lease", closed, grant.leases().longestEndNs())) {
            throw new IllegalStateException("revoke failed: a handler is blocking a loop, so the lease's items are"
                    + " still closing and its memory may still be exposed");
        }
    }

    @Override
    public CompletableFuture<End> revokeAsync() {
        grant.revoke();
        return ended();
    }

    @Override
    public CompletableFuture<End> ended() {
        CompletableFuture<End> ended = new CompletableFuture<>();
        grant.whenClosed(() -> ended.complete(grant.end()));
        return ended;
    }

    @Override
    public String toString() {
        return "Lease[" + grant.detail() + "]";
    }

    private HawserException notLive(String operation, String which) {
        String why = switch (grant.end()) {
            case REVOKED -> "was revoked, or its node closed";
            case EXPIRED -> "expired, after " + Units.time(grant.timeToLiveNs()) + " without a keep-alive";
            case DISCONNECTED -> "ended with the connection that it was tied to";
        };
        return new HawserException.Closed(operation + " failed: " + which + " " + why, null);
    }

    private static HawserException itemEnding(String operation) {
        return new HawserException.Closed(
                operation + " failed: the item is closed or closing, or belongs to a lease that has ended", null);
    }
}
