package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Peer;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** All with the default timeouts. The model fails a run in which a message is lost or repeated, or a call fails. */
class FailoverTest extends Simulated {
    private static final Script STEADY = Script.MIXED.sending(6000, 2_000).thinking(Duration.ofMillis(150));
    private static final Script BULK = Script.MIXED.sending(200, 200_000).fromLoop();
    private static final Duration RESUMES = Duration.ofSeconds(5);
    private static final Duration RETURNS = Duration.ofSeconds(10);

    enum Death {
        SILENCE,
        SILENCE_ONE_WAY,
        PORT_DOWN,
        DEVICE_REMOVED
    }

    FailoverTest() {
        super(false);
    }

    @ParameterizedTest
    @EnumSource
    void aConnectionResumesWithinFiveSecondsAndReturnsWithinTenOfTheRepair(Death death) {
        startPair(Profile.RXE, STEADY);
        loseAndRegainRdma(connect(STEADY), death);
    }

    @ParameterizedTest
    @EnumSource
    void soDoesAPeerWhichStaysUp(Death death) {
        startPair(Profile.MLX5, Script.IDLE);
        Bond bond = cluster.bond("disk", client, server, Bond.PORT, Bond.once(STEADY))
                .startBoth();
        cluster.await("the link is up", bond::isUp);

        loseAndRegainRdma(bond.side(0).end(), death);

        assertThat(bond.side(0).events(Peer.Down.class)).isEmpty();
    }

    private void loseAndRegainRdma(End end, Death death) {
        for (int outage : new int[] {0, 1, 3, 7, 20}) {
            sim.runFor(Duration.ofSeconds(1));
            Runnable repair = kill(death);
            assertThat(timeToResume(end)).isLessThan(RESUMES);
            assertThat(end.rails()).isZero();
            sim.runFor(Duration.ofSeconds(outage));

            repair.run();

            long before = end.connection.count(Counter.RDMA_BYTES_RECEIVED);
            assertThat(timeUntil(() -> end.connection.count(Counter.RDMA_BYTES_RECEIVED) > before))
                    .isLessThan(RETURNS);
        }
        assertThat(end.connection.count(Counter.FAILOVERS)).isEqualTo(5);
    }

    private Runnable kill(Death death) {
        model.rdmaBroken();
        Host host = server.host;
        switch (death) {
            case SILENCE -> host.partition(client.host, Machine.Traffic.RDMA);
            case SILENCE_ONE_WAY -> host.machine().block(client.host.machine(), Machine.Traffic.RDMA);
            case PORT_DOWN -> host.port(0).down();
            case DEVICE_REMOVED -> host.device().remove();
        }
        return switch (death) {
            case SILENCE, SILENCE_ONE_WAY -> () -> host.heal(client.host);
            case PORT_DOWN -> host.port(0)::up;
            case DEVICE_REMOVED -> host::replaceDevice;
        };
    }

    @ParameterizedTest
    @ValueSource(ints = {20, 300, 3000})
    void aFlappingPathCostsABoundedNumberOfQueuePairs(int periodMs) {
        startPair(Profile.MLX5, STEADY);
        End end = connect(STEADY);
        model.rdmaBroken();

        for (int elapsedMs = 0; elapsedMs < 60_000; elapsedMs += 2 * periodMs) {
            server.host.port(0).down();
            sim.runFor(Duration.ofMillis(periodMs));
            server.host.port(0).up();
            sim.runFor(Duration.ofMillis(periodMs));
            assertThat(client.process().count(Kind.QUEUE_PAIR)).isLessThanOrEqualTo(2);
        }

        // The first, four while the back-off grows, and then at most one in 3 s.
        assertThat(client.host.device().transitions())
                .filteredOn(Transition.Init.class::isInstance)
                .hasSizeBetween(5, 25);
        assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(RETURNS);
    }

    @Test
    void twoRailsShareBulkData() {
        // Paced, or it would be over before the second rail is up.
        Script paced = Script.MIXED.sending(400, 200_000).thinking(Duration.ofMillis(2));
        startOnTwoRails(paced);
        End end = cluster.exchange(client, server, paced);

        cluster.assertCarried(end, true);
        long total = end.connection.count(Counter.RDMA_BYTES_SENT);
        assertThat(server.host.port(0).bytesReceived()).isGreaterThan(total / 3);
        assertThat(server.host.port(1).bytesReceived()).isGreaterThan(total / 3);
    }

    @ParameterizedTest
    @CsvSource({"0, false, auto", "1, false, auto", "0, true, auto", "1, true, auto", "0, false, rdma", "1, true, rdma"
    })
    void eitherRailMayDieEvenTheOneUnderTheSocket(int rail, boolean peers, String mode) {
        startOnTwoRails(STEADY, "transport=" + mode);
        End end = peers ? peerEnd() : connect(STEADY);
        cluster.await("both rails are up", () -> end.link.isOnRails(2));

        // Then the other, which the connection survives only if it has made good the first loss.
        for (int dying : new int[] {rail, 1 - rail}) {
            model.broken();
            model.spare(end.link);
            server.host.cut(dying);
            assertThat(timeToResume(end)).isLessThan(RESUMES);
            sim.runFor(Duration.ofSeconds(30));
            assertThat(end.rails()).isOne();

            server.host.mend(dying);
            assertThat(timeUntil(() -> end.link.isOnRails(2))).isLessThan(RETURNS);
            sim.runFor(Duration.ofSeconds(1));
        }
        cluster.assertCarried(end, true);
    }

    @Test
    void aPeerMovesItsSocketToTheRailThatIsLeftAndFallsBackOnIt() {
        startOnTwoRails(STEADY);
        End end = peerEnd();
        cluster.await("both rails are up", () -> end.link.isOnRails(2));
        int underSocket = server.host
                .machine()
                .addresses()
                .indexOf(end.connection.remoteAddress().getAddress());
        model.brokenUnlessOnRails(2);
        server.host.cut(underSocket);
        sim.runFor(Duration.ofSeconds(15));

        server.host.port(1 - underSocket).down();

        assertThat(timeToResume(end)).isLessThan(RESUMES);
        assertThat(end.connection.count(Counter.TCP_BYTES_SENT)).isPositive();
        server.host.port(1 - underSocket).up();
        server.host.mend(underSocket);
    }

    @Test
    void aSocketThatWasResetIsReplacedAndCanBeFallenBackOn() {
        startPair(Profile.MLX5, STEADY);
        End end = connect(STEADY);
        for (int i = 0; i < 3; i++) {
            model.broken();
            model.spare(end.link);
            sim.tcp().reset((i == 1 ? client : server).process());
            sim.runFor(Duration.ofSeconds(3));
        }
        cluster.assertCarried(end, true);

        server.host.port(0).down();

        assertThat(timeToResume(end)).isLessThan(RESUMES);
        assertThat(end.connection.count(Counter.TCP_BYTES_SENT)).isPositive();
    }

    @Test
    void aReplacedSocketSavesAConnectionWhoseQueuePairFellSilentAtTheSameMoment() {
        startPair(Profile.MLX5, STEADY);
        End end = connect(STEADY);
        sim.runFor(Duration.ofSeconds(1));
        Runnable repair = kill(Death.SILENCE);
        model.broken();
        model.spare(end.link);
        sim.tcp().reset(server.process());
        assertThat(timeToResume(end)).isLessThan(RESUMES);
        assertThat(end.connection.count(Counter.TCP_BYTES_SENT)).isPositive();
        repair.run();
    }

    @Test
    void aNodeMayCloseOnTheLastFlushOfEitherDevice() {
        startOnTwoRails(Script.IDLE);
        world.rate(Hazard.DELAY, 0.1);
        for (int round = 0; round < 20; round++) {
            End end = connect(Script.IDLE);
            cluster.await("both rails are up", () -> end.link.isOnRails(2));
            end.abort();
            client.close();
            cluster.await("the node has closed", client::isClosed);
            assertThat(client.process().handles()).isEmpty();
            client = cluster.restart(client);
        }
    }

    @Test
    void whatIsKeptForResendingIsBounded() {
        startPair(Profile.MLX5, Script.IDLE, "send-queue=256KiB");
        End end = connect(BULK.sending(2000, 20_000));
        kill(Death.SILENCE);
        sim.runFor(Duration.ofMillis(10));

        long kept = end.outbound().getFirst().bytesOnTheWay();

        assertThat(kept).isBetween(128L << 10, (256L << 10) + 20_000);
        sim.runFor(Duration.ofMillis(900));
        assertThat(end.outbound().getFirst().bytesOnTheWay()).isEqualTo(kept);
    }

    private End peerEnd() {
        Bond bond = cluster.bond("disk", client, server, Bond.PORT, Bond.once(STEADY))
                .startBoth();
        cluster.await("the link is up", bond::isUp);
        return bond.side(0).end();
    }

    private void startOnTwoRails(Script script, String... settings) {
        client = startOnTwoRails("client", settings);
        server = startOnTwoRails("server", settings);
        server.listen(() -> script);
    }

    private Member startOnTwoRails(String name, String... settings) {
        Host host = sim.twoRailHost(name, Profile.MLX5);
        return cluster.start(
                host,
                host.newProcess(),
                Cluster.options(settings).toBuilder()
                        .set(Option.RDMA_ADDRESS, Cluster.railsOf(host))
                        .build());
    }

    /** Returns how long it takes until, in both directions, some messages have arrived that are sent from now on. */
    private Duration timeToResume(End end) {
        int out = end.sent() + 20;
        int back = end.peer().sent() + 20;
        return timeUntil(() -> end.peer().received() > out && end.received() > back);
    }
}
