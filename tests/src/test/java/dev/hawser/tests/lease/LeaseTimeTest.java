package dev.hawser.tests.lease;

import static dev.hawser.tests.lease.Loopback.HOUR;
import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.internal.loop.Loop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** When leases end, on the simulator's clock. */
class LeaseTimeTest {
    private static final Duration SECOND = Duration.ofSeconds(1);

    /** The simulator rounds a loop's sleep up by as much as 1 ms. */
    private static final Duration SLACK = Duration.ofMillis(3);

    @Test
    void aLeaseExpiresOneTimeToLiveAfterItsLastKeepAliveAndClosesItsItemsOffTheLoop() throws Exception {
        try (Stage stage = new Stage(1)) {
            Lease lease = stage.node.grant(SECOND);
            Connection connection = lease.attach(stage.connect(_ -> _ -> {}));
            CompletableFuture<Boolean> onLoop = new CompletableFuture<>();
            lease.attach(() -> onLoop.complete(Loop.current() != null));
            for (int i = 0; i < 10; i++) {
                lease.keepAlive();
                stage.sim.runFor(Duration.ofMillis(900));
                assertThat(lease.timeLeft()).isBetween(Duration.ofMillis(99), Duration.ofMillis(100));
            }
            Duration due = stage.now().plus(lease.timeLeft());

            assertThat(stage.await(lease.ended())).isEqualTo(Lease.End.EXPIRED);

            assertThat(stage.now()).isBetween(due, due.plus(SLACK));
            assertThat(connection.closed()).isCompleted();
            assertThat(onLoop).isCompletedWithValue(false);
        }
    }

    @Test
    void aLeaseIsDeadAtItsDeadlineThoughItsLoopHasNotNoticed() throws Exception {
        try (Stage stage = new Stage(2)) {
            Lease lease = stage.node.grant(SECOND);
            Lease other = stage.node.grant(HOUR);
            Probe attached = lease.attach(new Probe());
            Connection connection = lease.attach(stage.connect(_ -> _ -> {}));
            Probe late = new Probe();
            stage.grantor.process().freeze();
            stage.sim.runFor(SECOND);

            assertThatThrownBy(lease::keepAlive)
                    .isInstanceOf(HawserException.Closed.class)
                    .hasMessageContaining("expired, after 1 s without a keep-alive");
            assertThatThrownBy(() -> lease.attach(late)).isInstanceOf(HawserException.Closed.class);
            assertThatThrownBy(() -> lease.move(attached, other)).isInstanceOf(HawserException.Closed.class);
            assertThatThrownBy(() -> other.attach(connection)).isInstanceOf(HawserException.Closed.class);
            assertThat(lease.detach(attached)).isFalse();
            assertThat(lease.detach(connection)).isFalse();
            assertThat(stage.node.lease(lease.id())).isEmpty();
            assertThat(stage.node.leases()).containsExactly(other);
            assertThat(attached.closes()).isZero();

            stage.grantor.process().thaw();
            assertThat(stage.await(lease.revokeAsync())).isEqualTo(Lease.End.EXPIRED);
            assertThat(attached.closes()).isOne();
            assertThat(late.closes()).isZero();
        }
    }

    @Test
    void theEndIsReportedOnlyAfterAConnectionToAFrozenPeerHasRunOutItsCloseTimeout() throws Exception {
        try (Stage stage = new Stage(3)) {
            Lease lease = stage.node.grant(HOUR);
            Connection connection = lease.attach(stage.connect(_ -> _ -> {}));
            Probe probe = lease.attach(new Probe());
            stage.other.process().freeze();
            assertThat(connection.trySend(new byte[1])).isTrue();

            CompletableFuture<Lease.End> ended = lease.revokeAsync();
            stage.sim.runFor(Stage.CLOSE_TIMEOUT.minus(SLACK));
            assertThat(ended).isNotDone();
            assertThat(probe.closes()).isZero();
            Lease another = stage.node.grant(HOUR);
            stage.await(another.revokeAsync());
            assertThat(ended).isNotDone();

            stage.sim.runFor(SLACK.multipliedBy(2));
            assertThat(ended).isCompletedWithValue(Lease.End.REVOKED);
            assertThat(connection.closed()).isCompletedExceptionally();
            assertThat(probe.closes()).isOne();
        }
    }

    @Test
    void aTiedLeaseEndsWhenThePeerDiesAndStillExpiresIfItDoesNot() throws Exception {
        try (Stage stage = new Stage(4)) {
            Connection connection = stage.connect(_ -> _ -> {});
            Lease brief = stage.node.grant(SECOND);
            Lease lasting = stage.node.grant(HOUR);
            brief.tieTo(connection);
            lasting.tieTo(connection);
            assertThat(stage.await(brief.ended())).isEqualTo(Lease.End.EXPIRED);
            assertThat(lasting.isLive()).isTrue();
            stage.other.process().kill();
            assertThat(stage.await(lasting.ended())).isEqualTo(Lease.End.DISCONNECTED);
        }
    }

    @Test
    void leasesThatAreRenewedAndRevokedAtRandomEachEndOnTime() throws Exception {
        SplittableRandom random = new SplittableRandom(5);
        try (Stage stage = new Stage(5)) {
            List<Lease> leases = new ArrayList<>();
            Map<Lease, Duration> due = new HashMap<>();
            Map<Lease, Duration> endedAt = new HashMap<>();
            for (int step = 0; step < 5000; step++) {
                Lease fresh = stage.node.grant(Duration.ofMillis(random.nextInt(1, 2000)));
                leases.add(fresh);
                due.put(fresh, stage.now().plus(fresh.timeToLive()));
                var _ = fresh.ended().thenRun(() -> endedAt.put(fresh, stage.now()));
                Lease chosen = leases.get(random.nextInt(Math.max(0, step - 1000), step + 1));
                if (chosen.isLive() && random.nextInt(4) == 0) {
                    var _ = chosen.revokeAsync();
                    due.put(chosen, stage.now());
                } else if (chosen.isLive()) {
                    chosen.keepAlive();
                    due.put(chosen, stage.now().plus(chosen.timeToLive()));
                }
                stage.sim.runFor(Duration.ofMillis(1));
            }
            stage.sim.runFor(Duration.ofSeconds(3));

            due.forEach((lease, time) -> assertThat(endedAt.get(lease)).isBetween(time, time.plus(SLACK)));
            assertThat(kinds(stage.node)).doesNotContain("lease");
        }
    }

    @Test
    void aLeaseWithManyItemsClosesThemOverManyTurns() throws Exception {
        try (Stage stage = new Stage(6)) {
            Lease lease = stage.node.grant(HOUR);
            List<Probe> probes = new ArrayList<>();
            while (probes.size() < 51_200) {
                probes.add(lease.attach(new Probe()));
            }
            long turnsBefore = stage.grantor.turns();
            stage.await(lease.revokeAsync());
            assertThat(stage.grantor.turns() - turnsBefore).isGreaterThanOrEqualTo(200);
            assertThat(probes).allMatch(probe -> probe.closes() == 1);
        }
    }
}
