package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Both ports offer packets of 4 KiB, and the switch between them drops some sizes without a word. */
class NarrowPathTest extends Simulated {
    private static final Script LASTING = Script.MIXED.sending(200, 20_000).thinking(Duration.ofMillis(500));

    @ParameterizedTest
    @CsvSource({
        "true, 1400, 1024, setup=direct",
        "false, 1400, 1024, setup=direct",
        "true, 4095, 1024, transport=rdma",
        "false, 600, 512, transport=rdma",
        "true, 300, 256, failover=false",
        "true, 1400, 1024, setup=cm",
        "false, 600, 512, setup=cm",
        "true, 1400, 1024, ack-timeout=8",
        "false, 1400, 1024, ack-timeout=8"
    })
    void theConnectionOpensOnAnMtuThatCrosses(boolean towardsServer, int payload, int mtu, String setting) {
        startJumbo(Script.MIXED, setting);
        (towardsServer ? server : client).host.port(0).narrowTo(payload);

        End end = exchangeOverRdma();

        assertThat(List.of(mtuAt(client), mtuAt(server))).containsOnly(mtu);
        for (End side : List.of(end, end.peer())) {
            assertThat(side.connection.transport().detail()).contains("MTU limited to " + mtu);
            assertThat(side.connection.count(Counter.FAILOVERS) + side.connection.count(Counter.FALLBACKS))
                    .isZero();
        }
    }

    @Test
    void aWidePathKeepsItsMtu() {
        startJumbo(Script.MIXED);
        assertThat(exchangeOverRdma().connection.transport().detail()).doesNotContain("MTU");
        assertThat(mtuAt(client)).isEqualTo(4096);
    }

    @Test
    void remoteMemoryTakesTheSameMtu() {
        model.transfers = 8;
        startJumbo(Script.MIXED);
        server.host.port(0).narrowTo(1400);
        exchangeOverRdma();
        assertThat(server.host.port(0).oneSidedBytes()).isPositive();
        assertThat(mtuAt(client)).isEqualTo(1024);
    }

    @Test
    void withNoMtuThatCrossesTheReasonForTcpNamesIt() {
        startJumbo(Script.MIXED);
        server.host.port(0).narrowTo(200);
        assertThat(exchangeOverTcp()).contains("a small probe crossed", "MTU of 256");
    }

    @Test
    void whereRdmaIsRequiredThatIsARefusal() {
        startJumbo(Script.MIXED, "transport=rdma");
        client.host.port(0).narrowTo(200);
        assertThat(cluster.refusal(client, server))
                .isInstanceOf(HawserException.RdmaUnavailable.class)
                .hasMessageContaining("MTU");
    }

    /** Some of these make the server give up just as the client offers a smaller MTU. */
    @ParameterizedTest
    @ValueSource(ints = {100, 900, 990, 1000, 1010, 1030, 1050, 1060, 1100})
    void aServerWithLessPatienceStillGetsAWorkingConnection(int serverMs) {
        client = cluster.start(sim.host("client", Profile.MLX5));
        server = cluster.serve(sim.host("server", Profile.MLX5), LASTING, "upgrade-timeout=" + serverMs + "ms");
        List.of(client, server).forEach(member -> member.host.port(0).mtu(4096));
        server.host.port(0).narrowTo(1400);
        End end = cluster.exchange(client, server, LASTING);
        assertThat(end.error()).isNull();
        assertThat(end.peer().received()).isEqualTo(200);
    }

    @Test
    void theMtuIsRememberedForTenMinutes() {
        startJumbo(Script.MIXED);
        server.host.port(0).narrowTo(1400);
        exchangeOverRdma();
        int first = attempts();
        exchangeOverRdma();
        assertThat(attempts()).isEqualTo(first + 1);

        server.host.port(0).narrowTo(4096);
        sim.runFor(Duration.ofMinutes(10));
        exchangeOverRdma();
        assertThat(mtuAt(client)).isEqualTo(4096);
    }

    @Test
    void aPathThatNarrowsLaterFailsOverOnce() {
        startJumbo(LASTING);
        End end = connect(LASTING);
        model.rdmaBroken();
        server.host.port(0).narrowTo(1400);

        cluster.await("a smaller MTU", () -> end.connection.transport().detail().contains("MTU limited to 1024"));
        cluster.awaitEnd(end);
        assertThat(end.connection.count(Counter.FAILOVERS)).isEqualTo(1);
    }

    @Test
    void aPathThatPassesItsProbesAndThenFailsIsTriedEverMoreRarely() {
        Script idle = Script.BRIEF.then(Script.Ending.HOLD);
        startJumbo(idle);
        End end = connect(idle);
        model.rdmaBroken();
        Duration away = Duration.ZERO;
        for (int loss = 0; loss < 13; loss++) {
            sim.runFor(Duration.ofSeconds(15));
            client.host.device().breakQueuePairs();
            cluster.await("a failover", () -> end.rails() == 0);
            away = timeUntil(() -> end.rails() == 1);
        }
        assertThat(away).isBetween(Duration.ofMinutes(3), Duration.ofSeconds(301));

        sim.runFor(Duration.ofMinutes(1));
        client.host.device().breakQueuePairs();
        cluster.await("a failover", () -> end.rails() == 0);
        assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(Duration.ofSeconds(1));
    }

    @Test
    void aPathThatStaysSilentIsTriedEverMoreRarely() {
        Script idle = Script.BRIEF.then(Script.Ending.HOLD);
        startJumbo(idle);
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        End end = connect(idle);
        sim.runFor(Duration.ofMinutes(20));
        int before = attempts();
        sim.runFor(Duration.ofMinutes(10));
        assertThat(attempts() - before).isBetween(9, 14);

        client.host.heal(server.host);
        assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(Duration.ofSeconds(65));
    }

    private void startJumbo(Script script, String... settings) {
        startPair(Profile.MLX5, script, settings);
        List.of(client, server).forEach(member -> member.host.port(0).mtu(4096));
    }

    private int attempts() {
        return (int) client.host.device().transitions().stream()
                .filter(Transition.Init.class::isInstance)
                .count();
    }

    private static int mtuAt(Member member) {
        return last(member.host.device(), Transition.ReadyToReceive.class).mtu();
    }
}
