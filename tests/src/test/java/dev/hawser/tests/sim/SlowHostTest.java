package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.loop.Loop;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A host that is cold or paused holds up only its own set-up, and the network does not get the blame. */
class SlowHostTest extends Simulated {
    @ParameterizedTest
    @ValueSource(strings = {"setup=direct", "setup=cm"})
    void noLibraryIsLoadedAndNoDeviceOpenedOrQueriedOnALoop(String setup) {
        startPair(Profile.MLX5, Script.MIXED, setup);
        Set<Call> slow = EnumSet.of(Call.OPEN_DEVICE, Call.QUERY_PORT, Call.QUERY_GIDS, Call.CM_CREATE_CHANNEL);
        List<Call> onLoop = new ArrayList<>();
        cluster.members()
                .forEach(member -> member.process().faults(call -> {
                    if (slow.contains(call) && Loop.current() != null) {
                        onLoop.add(call);
                    }
                    return false;
                }));
        exchangeOverRdma();
        assertThat(onLoop).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aDeviceThatOpensSlowlyStillCarriesTheFirstConnection(boolean atServer) {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        (atServer ? server : client).host.device().openTime(Duration.ofSeconds(6));
        exchangeOverRdma();
    }

    @Test
    void otherConnectionsGoOnMeanwhile() {
        startPair(Profile.MLX5, Script.BRIEF);
        server.host.device().openTime(Duration.ofSeconds(6));
        server.process().faults(call -> {
            if (call.isVerb() && Loop.current() != null && server.process().count(Kind.CONTEXT) == 0) {
                world.violation(server, "its loop called " + call + " while the scan was loading the verbs");
            }
            return false;
        });
        Attempt cold = client.dial(server, Script.BRIEF);
        sim.runFor(Duration.ofMillis(100));

        cluster.awaitEnd(
                cluster.established(client.dial(server.address(), Cluster.options("transport=tcp"), Script.BRIEF)));

        assertThat(cold.isOver()).isFalse();
        End end = cluster.established(cold);
        server.process().faults(FaultPlan.NONE);
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
    }

    @Test
    void aServerThatIsTooSlowIsNamedAsTheCause() {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        server.host.device().openTime(Duration.ofSeconds(30));
        assertThat(cluster.refusal(client, server))
                .isInstanceOf(HawserException.RdmaUnavailable.class)
                .hasMessageContaining("the server is slow")
                .hasMessageNotContaining("4791");
    }

    @Test
    void aNodeClosesWithoutWaitingForItsDeviceToOpen() {
        startPair(Profile.MLX5, Script.BRIEF);
        server.host.device().openTime(Duration.ofSeconds(30));
        client.dial(server, Script.BRIEF);
        sim.runFor(Duration.ofMillis(100));
        server.close();
        assertThat(timeUntil(server::isClosed)).isLessThan(Duration.ofSeconds(2));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPauseDuringTheProbesIsNotCountedAgainstThePath(boolean atServer) {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        Attempt attempt = dialUntilProbing();
        Member paused = atServer ? server : client;
        paused.freeze();
        sim.runFor(Duration.ofSeconds(5));
        paused.process().thaw();

        End end = cluster.established(attempt);
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
    }

    @Test
    void aLongerPauseIsBlamedOnThePeer() {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        Attempt attempt = dialUntilProbing();
        server.freeze();
        cluster.await("the connect ends", attempt::isOver);
        server.process().thaw();
        assertThat(attempt.error())
                .hasMessageContaining("the server is slow or paused")
                .hasMessageNotContaining("4791");
    }

    @Test
    void aSilentPathToALivelyPeerIsBlamedOnTheNetwork() {
        startPair(Profile.MLX5, Script.MIXED, "retry-count=7", "ack-timeout=20");
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        Attempt attempt = client.dial(server, Script.MIXED);
        assertThat(timeUntil(attempt::isOver)).isLessThan(Duration.ofMillis(3100));
        assertThat(attempt.end().connection.transport().fallbackReason().orElseThrow())
                .contains("no probe crossed", "4791")
                .doesNotContain("slow");
    }

    private Attempt dialUntilProbing() {
        Attempt attempt = client.dial(server, Script.MIXED);
        cluster.await(
                "the client can send",
                () -> client.host.device().transitions().stream().anyMatch(Transition.ReadyToSend.class::isInstance));
        return attempt;
    }
}
