package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class DevicesTest extends Simulated {
    static List<Profile> directlyConnected() {
        return Profile.all().stream()
                .filter(profile -> profile.link() != Profile.Link.IWARP)
                .toList();
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void everyDeviceCarriesDataOverRdma(Profile profile) {
        startPair(profile, Script.MIXED, "transport=rdma");
        End end = exchangeOverRdma();
        assertThat(server.host.device().port(1).bytesReceived())
                .isGreaterThanOrEqualTo(end.connection.count(Counter.BYTES_SENT))
                .isGreaterThan(100_000);
    }

    @Test
    void iwarpAndRoceFallBackAndSayWhy() {
        startPair(sim.host("client", Profile.SIW), sim.host("server", Profile.MLX5), Script.MIXED);
        assertThat(exchangeOverTcp()).contains("iWARP", "RoCE");
    }

    @Test
    void differentVendorsTalkToEachOther() {
        startPair(sim.host("client", Profile.BNXT_RE), sim.host("server", Profile.IRDMA_GEN1), Script.MIXED);
        exchangeOverRdma();
    }

    @Test
    void infinibandAndRoceFallBackAndSayWhy() {
        startPair(sim.host("client", Profile.MLX5), sim.host("server", Profile.MLX5_INFINIBAND), Script.MIXED);
        assertThat(exchangeOverTcp()).contains("InfiniBand", "Ethernet");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPairWithOneDeviceUsesTcp(boolean clientHasIt) {
        startPair(
                clientHasIt ? sim.host("client", Profile.MLX5) : sim.host("client"),
                clientHasIt ? sim.host("server") : sim.host("server", Profile.MLX5),
                Script.MIXED);
        assertThat(exchangeOverTcp()).contains("no RDMA device");
    }

    @Test
    void tcpModeNeverLoadsTheVerbs() {
        startPair(Profile.MLX5, Script.MIXED, "transport=tcp");
        Set<Call> calls = EnumSet.noneOf(Call.class);
        cluster.members()
                .forEach(member -> member.process().faults(call -> {
                    calls.add(call);
                    return false;
                }));
        exchangeOverTcp();
        assertThat(calls).contains(Call.WRITE).doesNotContain(Call.LOAD_VERBS);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 48, 96, 101})
    void sendsAdaptToTheInlineLimit(int bytes) {
        Script small = Script.MIXED.sending(300, 130).thinking(Duration.ofNanos(100_000));
        startPair(Profile.IRDMA.withInlineBytes(bytes), small);
        End end = cluster.exchange(client, server, small);
        cluster.assertCarried(end, true);
        assertThat(end.received()).isEqualTo(300);
    }

    @Test
    void emptyMessagesNeedNoEmptyPackets() {
        Script empty = Script.MIXED.sending(50, 0);
        startPair(Profile.MLX5, empty);
        End end = cluster.exchange(client, server, empty);
        cluster.assertCarried(end, true);
        assertThat(end.received()).isEqualTo(50);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 16, 64})
    void aLowMemlockLimitIsNamedWithItsRemedy(int kibibytes) {
        startLimited(kibibytes * 1024L, "transport=rdma");
        assertThat(cluster.refusal(client, server))
                .isInstanceOf(HawserException.RdmaUnavailable.class)
                .hasMessageContainingAll("memlock", "ulimit -l");
    }

    @Test
    void aLowMemlockLimitFallsBackInAutoMode() {
        startLimited(64 * 1024, "transport=auto");
        assertThat(exchangeOverTcp()).contains("memlock", "ulimit -l");
    }

    @Test
    void memoryThatOthersHavePinnedIsBlamedOnTheMemlockLimit() {
        startLimited(8 << 20, "transport=auto");
        client.process().pinned().add(8 << 20);
        assertThat(exchangeOverTcp()).contains("memlock", "ulimit -l");
        client.process().pinned().add(-(8 << 20));
    }

    @Test
    void withoutFailoverConnectionsBeyondTheMemlockLimitFallBackAndTheRestKeepRdma() {
        startLimited(8 << 20, "failover=false");
        List<End> ends = IntStream.range(0, 120)
                .mapToObj(_ -> connect(Script.BRIEF.then(Script.Ending.HOLD)))
                .toList();
        assertThat(ends.subList(0, 32))
                .allMatch(end -> end.connection.transport().rdma());
        assertThat(ends.getLast().connection.transport().fallbackReason().orElseThrow())
                .contains("memlock");
    }

    private void startLimited(long memlockBytes, String mode) {
        Host host = sim.host("client", Profile.MLX5);
        SimFabric fabric = host.newProcess();
        fabric.process().pinned().set(memlockBytes);
        client = cluster.start(host, fabric, Cluster.options(mode));
        server = cluster.serve(sim.host("server", Profile.MLX5), Script.MIXED);
    }
}
