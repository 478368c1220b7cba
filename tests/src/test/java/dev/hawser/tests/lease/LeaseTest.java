package dev.hawser.tests.lease;

import static dev.hawser.tests.lease.Loopback.HOUR;
import static dev.hawser.tests.lease.Loopback.PATIENCE;
import static dev.hawser.tests.lease.Loopback.assertEchoes;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Peer;
import dev.hawser.Resource;
import dev.hawser.testkit.LeakCheck;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a lease owns, on real threads and sockets, and behind the leak check's proxies. */
@ExtendWith(LeakCheck.class)
class LeaseTest {
    private Loopback net;
    private Node node;

    @BeforeEach
    void open() throws Exception {
        net = new Loopback(PATIENCE);
        node = net.node;
    }

    @AfterEach
    void close() {
        net.close();
    }

    @Test
    void onlyLiveLeasesAreFoundAndListed() throws Exception {
        Lease first = node.grant(HOUR);
        Lease second = node.grant(ChronoUnit.FOREVER.getDuration());
        assertThat(node.leases()).containsExactly(first, second);
        assertThat(node.lease(first.id())).contains(first);
        assertThat(net.other.lease(first.id())).isEmpty();
        assertThat(first.timeToLive()).isEqualTo(HOUR);
        assertThat(first.timeLeft()).isPositive().isLessThanOrEqualTo(HOUR);

        CompletableFuture<Lease.End> ended = first.revokeAsync();
        assertThat(first.isLive()).isFalse();
        assertThat(first.timeLeft()).isZero();
        assertThat(node.lease(first.id())).isEmpty();
        assertThat(node.leases()).containsExactly(second);
        assertThatThrownBy(first::keepAlive)
                .isInstanceOf(HawserException.Closed.class)
                .hasMessageContaining("revoked");
        assertThat(await(ended)).isEqualTo(Lease.End.REVOKED);
        first.revoke();
        second.keepAlive();
    }

    @Test
    void aTimeToLiveMustBePositive() {
        for (Duration bad : List.of(Duration.ZERO, Duration.ofSeconds(-1))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> node.grant(bad))
                    .withMessageContaining("must be positive");
        }
    }

    @Test
    void itemsOfEveryKindAreItsChildrenAndAreClosedWhenRevokeReturns() throws Exception {
        Lease lease = node.grant(HOUR);
        Probe probe = lease.attach(new Probe());
        Listener listener = lease.attach(node.listen("127.0.0.1:0"));
        Connection connection = lease.attach(net.connect());
        Peer peer = lease.attach(peers().getFirst());
        assertThat(lease.items()).containsExactly(probe, listener, connection, peer);
        assertThat(ledgerEntry().children())
                .extracting(Resource::kind)
                .containsExactly("item", "listener", "connection", "peer");

        lease.revoke();

        assertThat(probe.closes()).isOne();
        assertThat(connection.closed()).isCompleted();
        assertThatThrownBy(listener::accept).isInstanceOf(HawserException.Closed.class);
        assertThatThrownBy(() -> peer.awaitConnection(PATIENCE)).isInstanceOf(HawserException.Closed.class);
        assertThat(lease.items()).isEmpty();
        assertThat(kinds(node)).doesNotContain("lease", "item", "listener", "connection", "peer");
    }

    @Test
    void anItemStaysWhereItWasIfTheTargetHasExpired() throws Exception {
        Lease keeper = node.grant(HOUR);
        Connection connection = keeper.attach(net.connect());
        Lease lease = node.grant(Duration.ofMillis(1));
        assertThat(await(lease.ended())).isEqualTo(Lease.End.EXPIRED);
        assertThatThrownBy(() -> keeper.move(connection, lease))
                .isInstanceOf(HawserException.Closed.class)
                .hasMessageContaining("the target lease expired");
        assertThat(keeper.items()).containsExactly(connection);
    }

    @Test
    void aDetachedItemOutlivesTheLease() throws Exception {
        Lease lease = node.grant(HOUR);
        Probe probe = lease.attach(new Probe());
        Connection connection = lease.attach(net.connect());
        assertThat(lease.detach(probe)).isTrue();
        assertThat(lease.detach(connection)).isTrue();
        assertThat(lease.detach(probe)).isFalse();
        assertThat(lease.detach(connection)).isFalse();

        lease.revoke();

        assertThat(probe.closes()).isZero();
        assertEchoes(connection);
        node.close();
        assertThat(connection.closed()).isCompleted();
    }

    @Test
    void aMovedItemEndsWithItsNewLease() throws Exception {
        Lease from = node.grant(HOUR);
        Lease to = node.grant(HOUR);
        Probe probe = from.attach(new Probe());
        Connection moved = from.attach(net.connect());
        Connection taken = from.attach(net.connect());
        from.move(probe, to);
        from.move(moved, to);
        to.attach(taken);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> from.move(probe, to))
                .withMessageContaining("not attached");

        from.revoke();
        assertThat(to.items()).containsExactly(probe, moved, taken);
        assertEchoes(moved);
        to.revoke();
        assertThat(probe.closes()).isOne();
        assertThat(List.of(moved.closed(), taken.closed())).allMatch(CompletableFuture::isDone);
    }

    @Test
    void attachingTwiceIsAttachingOnce() throws Exception {
        Lease lease = node.grant(HOUR);
        Probe kept = lease.attach(lease.attach(new Probe()));
        Probe detached = lease.attach(lease.attach(new Probe()));
        assertThat(lease.items()).containsExactly(kept, detached);
        assertThat(lease.detach(detached)).isTrue();
        lease.revoke();
        assertThat(kept.closes()).isOne();
        assertThat(detached.closes()).isZero();
    }

    @Test
    void aConnectionThatClosesLeavesItsLeaseAndCannotComeBack() throws Exception {
        Lease lease = node.grant(HOUR);
        Connection connection = lease.attach(net.connect());
        connection.close();
        assertThat(lease.items()).isEmpty();
        assertThatThrownBy(() -> lease.attach(connection))
                .isInstanceOf(HawserException.Closed.class)
                .hasMessageContaining("the item is closed");
        assertThat(lease.isLive()).isTrue();
    }

    @Test
    void whatIsNotTheCallersToGiveIsRefused() throws Exception {
        Lease lease = node.grant(HOUR);
        Lease foreign = net.other.grant(HOUR);
        Connection connection = lease.attach(net.connect());
        Connection ofPeer = peers().getFirst().awaitConnection(PATIENCE);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> foreign.attach(connection))
                .withMessageContaining("another node");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> foreign.tieTo(connection))
                .withMessageContaining("another node");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lease.move(connection, foreign))
                .withMessageContaining("same node");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lease.attach(ofPeer))
                .withMessageContaining("attach the peer");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lease.attach(lease))
                .withMessageContaining("itself");
        assertThat(foreign.detach(connection)).isFalse();
        assertThat(lease.items()).containsExactly(connection);
    }

    @Test
    void aTiedLeaseIsDeadByTheTimeItsConnectionIsSeenClosed() throws Exception {
        Connection connection = net.connect();
        Lease lease = node.grant(HOUR);
        Probe probe = lease.attach(new Probe());
        lease.tieTo(connection);
        CompletableFuture<Boolean> liveThen = connection.closed().handle((_, _) -> lease.isLive());
        connection.abort();
        assertThat(await(liveThen)).isFalse();
        assertThat(await(lease.ended())).isEqualTo(Lease.End.DISCONNECTED);
        assertThat(probe.closes()).isOne();

        Lease late = node.grant(HOUR);
        late.tieTo(connection);
        assertThat(late.isLive()).isFalse();
        assertThat(await(late.ended())).isEqualTo(Lease.End.DISCONNECTED);
    }

    @Test
    void revokingATiedLeaseLeavesTheConnectionAlone() throws Exception {
        Connection connection = net.connect();
        Lease lease = node.grant(HOUR);
        lease.tieTo(connection);
        lease.revoke();
        assertEchoes(connection);
    }

    @Test
    void aConnectionThatIsBothAttachedAndTiedEndsEitherWay() throws Exception {
        for (Lease.End cause : List.of(Lease.End.REVOKED, Lease.End.DISCONNECTED)) {
            Lease lease = node.grant(HOUR);
            Connection connection = lease.attach(net.connect());
            lease.tieTo(connection);
            (cause == Lease.End.REVOKED ? lease : connection).close();
            assertThat(await(lease.ended())).isEqualTo(cause);
            assertThat(await(connection.closed())).isNull();
        }
    }

    @Test
    void closingTheNodeRevokesItsLeasesAtOnce() throws Exception {
        Lease lease = node.grant(HOUR);
        Probe probe = lease.attach(new Probe());
        lease.tieTo(net.connect());
        CompletableFuture<Void> closed = node.closeAsync();
        assertThat(lease.isLive()).isFalse();
        assertThatThrownBy(() -> node.grant(HOUR)).isInstanceOf(HawserException.Closed.class);
        await(closed);
        assertThat(lease.ended()).isCompletedWithValue(Lease.End.REVOKED);
        assertThat(probe.closes()).isOne();
        lease.revoke();
    }

    @Test
    void aLoopThreadIsToldNotToWait() throws Exception {
        Lease lease = node.grant(HOUR);
        Connection connection = net.connect();
        CompletableFuture<Throwable> thrown = new CompletableFuture<>();
        connection.onMessage(_ -> thrown.complete(catchThrowable(lease::revoke)));
        connection.send(new byte[1]);
        assertThat(await(thrown)).isInstanceOf(IllegalStateException.class).hasMessageContaining("loop thread");
    }

    @Test
    void anInterruptDoesNotCutRevokeShort() throws Exception {
        Lease lease = node.grant(HOUR);
        Connection connection = lease.attach(net.connect());
        Thread.currentThread().interrupt();
        lease.revoke();
        assertThat(Thread.interrupted()).isTrue();
        assertThat(connection.closed()).isCompleted();
    }

    private Resource ledgerEntry() {
        return node.resources().getFirst().flatten().stream()
                .filter(entry -> entry.kind().equals("lease"))
                .findFirst()
                .orElseThrow();
    }

    private List<Peer> peers() throws Exception {
        String here;
        String there;
        try (Listener one = node.listen("127.0.0.1:0");
                Listener two = node.listen("127.0.0.1:0")) {
            here = "127.0.0.1:" + one.address().getPort();
            there = "127.0.0.1:" + two.address().getPort();
        }
        return List.of(
                node.peer("link", List.of(new Peer.Route(here, there)), _ -> {}),
                net.other.peer("link", List.of(new Peer.Route(there, here)), _ -> {}));
    }
}
