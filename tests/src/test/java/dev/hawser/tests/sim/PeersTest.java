package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Peer;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PeersTest extends Simulated {
    private static final Script HELD = Script.MIXED.then(Script.Ending.HOLD);

    private Member left;
    private Member right;

    PeersTest() {
        super(false);
    }

    @BeforeEach
    void startTwoNodes() {
        left = cluster.start(sim.host("left", Profile.MLX5));
        right = cluster.start(sim.host("right", Profile.MLX5));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void eitherEndMayStartFirst(int first) {
        Bond bond = bond("disk", HELD);
        Partner early = bond.start(first);
        sim.runFor(Duration.ofMinutes(10));
        assertThat(early.events(Peer.Retrying.class))
                .hasSizeGreaterThan(100)
                .allSatisfy(retrying -> assertThat(retrying.cause()).hasMessageContaining("could not reach"));

        bond.start(1 - first);

        assertThat(timeUntil(bond::isUp)).isLessThan(Duration.ofMillis(10));
        assertCarriesOverRdma(bond);
    }

    @Test
    void dialsThatCrossLeaveOneConnectionAndNothingOfTheLoser() {
        Set<Boolean> winners = new HashSet<>();
        world.rate(Hazard.STALL, 0.05);
        for (int round = 0; round < 300; round++) {
            Bond bond = bond("disk" + round, Script.IDLE);
            bond.start(round % 2);
            sim.runFor(Duration.ofNanos(round * 200L));
            bond.start(1 - round % 2);

            assertThat(timeUntil(bond::isUp)).isLessThan(Duration.ofMillis(150));
            sim.runFor(Duration.ofMillis(200));

            for (int side = 0; side < 2; side++) {
                Partner partner = bond.side(side);
                assertThat(partner.events(Peer.Up.class)).hasSize(1);
                assertThat(partner.member.process().counts())
                        .containsEntry(Kind.SOCKET, 1)
                        .containsEntry(Kind.QUEUE_PAIR, 1)
                        .containsEntry(Kind.LISTENER, 1);
            }
            winners.add(bond.side(0).end().dialer);
            delete(bond);
        }
        assertThat(winners).hasSize(2);
    }

    @Test
    void aBindThatRunsOutOfHeapIsTriedAgain() {
        left.process().faults(call -> {
            if (call == Call.LISTEN) {
                throw world.inject(new OutOfMemoryError("Java heap space"));
            }
            return false;
        });
        Partner starved = bond("disk", HELD).start(0);
        sim.runFor(Duration.ofSeconds(1));
        assertThat(left.process().count(Kind.LISTENER)).isZero();
        assertThat(starved.events(Peer.Retrying.class))
                .anyMatch(retrying -> retrying.cause() instanceof HawserException.Limit);

        left.process().faults(FaultPlan.NONE);
        sim.runFor(Duration.ofSeconds(30));

        assertThat(left.process().count(Kind.LISTENER)).isOne();
    }

    @Test
    void linksShareAListenerThatClosesWithItsLastHold() {
        List<Bond> bonds = IntStream.range(0, 5)
                .mapToObj(i -> bond("disk" + i, HELD).startBoth())
                .toList();
        cluster.await("all are up", () -> bonds.stream().allMatch(Bond::isUp));

        for (Bond bond : bonds) {
            assertThat(left.process().count(Kind.LISTENER)).isOne();
            assertCarriesOverRdma(bond);
            assertThat(bond.side(0).events(Peer.Down.class)).isEmpty();
            delete(bond);
        }

        assertThat(left.process().count(Kind.LISTENER)).isZero();
        assertThat(right.process().count(Kind.LISTENER)).isZero();
    }

    @Test
    void aFailedBindIsReportedAndRetriedUntilItWorks() throws Exception {
        ListeningSocket squatter =
                left.host.newProcess().listen(new InetSocketAddress(left.host.address(), Bond.PORT), 1);
        Partner partner = bond("disk", Script.IDLE).start(0);
        sim.runFor(Duration.ofMinutes(5));
        assertThat(partner.events(Peer.Retrying.class))
                .filteredOn(retrying -> retrying.cause().getMessage().contains("could not listen on 192.0.2.1:7788"))
                .hasSizeBetween(50, 100);

        squatter.close();

        assertThat(timeUntil(() -> left.process().count(Kind.LISTENER) == 1)).isLessThan(Duration.ofMillis(5100));
    }

    @Test
    void aConnectThatIsInterruptedIsReportedAndRetried() {
        Bond bond = bond("disk", HELD).startBoth();
        cluster.await("a queue pair is made", () -> left.process().count(Kind.QUEUE_PAIR) > 0);

        model.broken();
        sim.tcp().reset(left.process());

        assertThat(timeUntil(bond::isUp)).isLessThan(Duration.ofSeconds(1));
        assertThat(bond.side(0).events(Peer.Retrying.class))
                .anyMatch(retrying -> retrying.cause() instanceof HawserException.Lost);
        assertCarriesOverRdma(bond);
    }

    @Test
    void backOffGrowsWithJitterUntilRealTrafficResetsIt() {
        Script[] script = {Script.IDLE};
        Bond bond =
                cluster.bond("disk", left, right, Bond.PORT, () -> script[0]).startBoth();
        cluster.await("the link is up", bond::isUp);

        List<Duration> gaps =
                IntStream.range(0, 10).mapToObj(_ -> timeToReconnect(bond)).toList();

        assertThat(gaps.subList(0, 6)).isSorted().first().matches(gap -> gap.toMillis() < 250);
        assertThat(gaps.subList(7, 10).stream().map(Duration::toMillis))
                .doesNotHaveDuplicates()
                .allMatch(gap -> gap > 3700 && gap < 5100);

        script[0] = HELD;
        timeToReconnect(bond);
        assertCarriesOverRdma(bond);

        assertThat(timeToReconnect(bond)).isLessThan(Duration.ofMillis(150));
    }

    @Test
    void aRestartedPeerIsToldApartFromOneThatCameBack() {
        Bond bond = bond("disk", Script.IDLE).startBoth();
        Partner watcher = bond.side(0);
        cluster.await("the link is up", bond::isUp);

        model.broken();
        right.host.cut(0);
        cluster.await(
                "both ends notice", () -> watcher.end() == null && bond.side(1).end() == null);
        right.host.mend(0);
        cluster.await("it is back", bond::isUp);
        right.kill();
        bond.start(1);
        cluster.await("its successor is there", bond::isUp);

        assertThat(watcher.events(Peer.Up.class)).extracting(Peer.Up::restarted).containsExactly(false, false, true);
        assertThat(watcher.events(Peer.Down.class))
                .extracting(Peer.Down::cause)
                .hasSize(2)
                .hasOnlyElementsOfType(HawserException.Lost.class);
    }

    @Test
    void aPeerBackFromPowerLossReplacesTheConnectionThatStillLingers() {
        Bond bond = bond("disk", Script.IDLE).startBoth();
        cluster.await("the link is up", bond::isUp);
        sim.runFor(Duration.ofSeconds(1));

        right.host.cut(0);
        right.kill();
        sim.runFor(Duration.ofMillis(1));
        right.host.machine().dropWaitingPackets();
        right.host.mend(0);
        bond.start(1);

        assertThat(timeUntil(bond::isUp)).isLessThan(Duration.ofMillis(10));
        assertThat(bond.side(0).events(Peer.Down.class))
                .singleElement()
                .satisfies(down -> assertThat(down.cause()).hasMessageContaining("has restarted"));
    }

    @Test
    void aDownTellsWhichMessagesWereNotConfirmed() throws Exception {
        Bond bond = bond("disk", Script.IDLE).startBoth();
        cluster.await("the link is up", bond::isUp);
        End end = bond.side(0).end();
        send(end, 3);
        sim.runFor(Duration.ofSeconds(1));

        right.freeze();
        send(end, 2);
        cluster.await("the link is down", () -> bond.side(0).end() == null);

        Peer.Down down = bond.side(0).events(Peer.Down.class).getFirst();
        assertThat(down.connection().confirmed()).isEqualTo(3);
        assertThat(down.cause()).hasMessageContaining("peer-timeout");
        right.process().thaw();
    }

    private Bond bond(String name, Script script) {
        return cluster.bond(name, left, right, Bond.PORT, () -> script);
    }

    private void delete(Bond bond) {
        cluster.forget(bond);
        bond.side(0).delete();
        bond.side(1).delete();
        cluster.await(
                "the link is gone", () -> bond.side(0).isGone() && bond.side(1).isGone());
    }

    private Duration timeToReconnect(Bond bond) {
        End old = bond.side(0).end();
        old.abort();
        return timeUntil(() -> bond.isUp() && bond.side(0).end() != old);
    }

    private void assertCarriesOverRdma(Bond bond) {
        End end = bond.side(0).end();
        cluster.await(
                "all has arrived",
                () -> end.received() == HELD.messages() && end.peer().received() == HELD.messages());
        sim.runFor(Duration.ofMillis(300));
        cluster.assertCarried(end, true);
    }
}
