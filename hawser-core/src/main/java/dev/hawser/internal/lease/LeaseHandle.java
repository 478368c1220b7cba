package dev.hawser.internal.lease;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Region;
import dev.hawser.internal.connection.RegionExposer;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** A lease as the application holds it. Thread-safe. */
final class LeaseHandle implements Lease {
    private final LeaseState lease;
    private final Duration timeToLive;

    LeaseHandle(LeaseState lease, Duration timeToLive) {
        this.lease = lease;
        this.timeToLive = timeToLive;
    }

    @Override
    public long id() {
        return lease.id();
    }

    @Override
    public Duration timeToLive() {
        return timeToLive;
    }

    @Override
    public Duration timeLeft() {
        return Duration.ofNanos(lease.timeLeftNs());
    }

    @Override
    public boolean isLive() {
        return lease.isLive();
    }

    @Override
    public void keepAlive() throws HawserException {
        if (!lease.renew()) {
            throw notLive("keepAlive", "the lease");
        }
    }

    @Override
    public <T extends AutoCloseable> T attach(T item) throws HawserException {
        if (!LeaseItems.attach(lease, item)) {
            throw isLive() ? itemEnding("attach") : notLive("attach", "the lease");
        }
        return item;
    }

    @Override
    public boolean detach(AutoCloseable item) {
        return LeaseItems.detach(lease, item);
    }

    @Override
    public void move(AutoCloseable item, Lease target) throws HawserException {
        if (!(Objects.requireNonNull(target, "target") instanceof LeaseHandle to) || !to.lease.sharesTreeWith(lease)) {
            throw new IllegalArgumentException("an item can only move to a lease of the same node");
        }
        if (!LeaseItems.move(lease, item, to.lease)) {
            if (!isLive()) {
                throw notLive("move", "the item's lease");
            }
            throw to.isLive() ? itemEnding("move") : to.notLive("move", "the target lease");
        }
    }

    @Override
    public List<AutoCloseable> items() {
        return LeaseItems.of(lease);
    }

    @Override
    public void tieTo(Connection connection) {
        lease.leases().ties().add(lease, LeaseItems.entryOf(lease, connection));
    }

    @Override
    public Exposure expose(Connection connection, Region region, Access access) throws HawserException {
        LeaseItems.entryOf(lease, connection);
        Objects.requireNonNull(region, "region");
        Objects.requireNonNull(access, "access");
        if (!isLive()) {
            throw notLive("expose", "the lease");
        }
        return ((RegionExposer) connection).expose(lease, region, access);
    }

    @Override
    public void revoke() {
        WaitQueue.refuseOnLoop("revoke");
        lease.revoke();
        // When an item's close calls revoke, it cannot wait for itself. The engine's items had closed before that
        // close began.
        if (lease.isClosed() || ApplicationItem.isClosingFor(lease)) {
            return;
        }
        CompletableFuture<Void> closed = new CompletableFuture<>();
        lease.whenClosed(() -> Failures.settle(closed, null));
        if (!Failures.awaitClose("a lease", closed, lease.leases().longestEndNs())) {
            throw new IllegalStateException("revoke failed: a handler is blocking a loop, so the lease's items are"
                    + " still closing and its memory may still be exposed");
        }
    }

    @Override
    public CompletableFuture<End> revokeAsync() {
        lease.revoke();
        return ended();
    }

    @Override
    public CompletableFuture<End> ended() {
        CompletableFuture<End> ended = new CompletableFuture<>();
        lease.whenClosed(() -> ended.complete(lease.end()));
        return ended;
    }

    @Override
    public String toString() {
        return "Lease[" + lease.detail() + "]";
    }

    private HawserException notLive(String operation, String which) {
        String why = switch (lease.end()) {
            case REVOKED -> "was revoked, or its node closed";
            case EXPIRED -> "expired, after " + Units.time(lease.timeToLiveNs()) + " without a keep-alive";
            case DISCONNECTED -> "ended with the connection that it was tied to";
        };
        return new HawserException.Closed(operation + " failed: " + which + " " + why, null);
    }

    private static HawserException itemEnding(String operation) {
        return new HawserException.Closed(
                operation + " failed: the item is closed or closing, or belongs to a lease that has ended", null);
    }
}
