package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TransitionsTest extends Simulated {
    private static final String FAILURES = """
            TO_INIT,             RESET to INIT, partitionIndex=0, EINVAL
            TO_READY_TO_RECEIVE, INIT to RTR,   gidIndex=3,       ETIMEDOUT
            TO_READY_TO_SEND,    RTR to RTS,    ackTimeout=16,    EINVAL
            """;

    @Test
    void everyOptionReachesItsTransition() {
        startPair(
                Profile.MLX5,
                Script.MIXED,
                "service-level=5",
                "traffic-class=104",
                "hop-limit=7",
                "partition-key=66",
                "mtu=512",
                "ack-timeout=19",
                "retry-count=3",
                "rnr-timer=9");
        cluster.members().forEach(member -> member.host.device().port(1).partitionKeys(0xffff, 0x8042));
        exchangeOverRdma();
        for (Member member : cluster.members()) {
            Device device = member.host.device();
            assertThat(last(device, Transition.Init.class).partitionIndex()).isEqualTo(1);
            assertThat(route(device))
                    .extracting(
                            Transition.Route::serviceLevel, Transition.Route::trafficClass, Transition.Route::hopLimit)
                    .containsExactly(5, 104, 7);
            assertThat(last(device, Transition.ReadyToReceive.class))
                    .extracting(Transition.ReadyToReceive::mtu, Transition.ReadyToReceive::rnrTimer)
                    .containsExactly(512, 9);
            assertThat(last(device, Transition.ReadyToSend.class))
                    .extracting(Transition.ReadyToSend::ackTimeout, Transition.ReadyToSend::retryCount)
                    .containsExactly(19, 3);
        }
    }

    @Test
    void aConnectionsOwnOptionsOverrideTheNodes() {
        startPair(Profile.MLX5, Script.MIXED, "traffic-class=8");
        cluster.established(
                client.dial(server.address(), Cluster.options("traffic-class=96", "mtu=256"), Script.MIXED));
        assertThat(route(client.host.device()).trafficClass()).isEqualTo(96);
        assertThat(route(server.host.device()).trafficClass()).isEqualTo(8);
        assertThat(last(server.host.device(), Transition.ReadyToReceive.class).mtu())
                .isEqualTo(256);
    }

    @ParameterizedTest
    @CsvSource(textBlock = FAILURES)
    void aFailedTransitionIsNamedAndFailsThatConnectionAlone(Call call, String step, String attribute, String errno) {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        End bystander = connect(Script.MIXED.sending(200, 5000).thinking(Duration.ofMillis(1)));
        for (Member failing : cluster.members()) {
            failing.process().faults(FaultPlan.once(call));
            assertThat(cluster.refusal(client, server))
                    .isInstanceOf(HawserException.RdmaUnavailable.class)
                    .hasMessageContainingAll(step, attribute, errno);
        }
        assertUnharmed(bystander);
    }

    @ParameterizedTest
    @CsvSource(textBlock = FAILURES)
    void aFailedTransitionIsTheReasonForFallingBack(Call call, String step, String attribute, String errno) {
        startPair(Profile.MLX5, Script.MIXED);
        End bystander = connect(Script.MIXED.sending(200, 5000).thinking(Duration.ofMillis(1)));
        for (Member failing : cluster.members()) {
            failing.process().faults(FaultPlan.once(call));
            assertThat(exchangeOverTcp()).contains(step, attribute, errno);
        }
        assertUnharmed(bystander);
    }

    @Test
    void aQueuePairThatRefusesToEnterErrorIsDestroyedAnyway() {
        startPair(Profile.MLX5, Script.MIXED);
        End bystander = connect(Script.MIXED.sending(200, 5000).thinking(Duration.ofMillis(1)));
        cluster.members().forEach(member -> member.process().faults(FaultPlan.always(Call.TO_ERROR)));
        exchangeOverRdma();
        assertThat(client.process().count(Kind.QUEUE_PAIR)).isOne();
        assertUnharmed(bystander);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void buffersOfAQueuePairThatCannotBeStoppedAreFreedOnlyAfterItsDevice(boolean byClosingTheNode) {
        startPair(Profile.MLX5, Script.MIXED.sending(300, 5000));
        End end = connect(Script.MIXED.sending(300, 5000));
        cluster.await("it is under load", () -> end.received() > 20);
        assertThat(end.rails()).isOne();
        client.process().faults(call -> call == Call.TO_ERROR || call == Call.DESTROY_QUEUE_PAIR);
        end.abort();
        if (byClosingTheNode) {
            client.close();
        }
        cluster.settle();
        assertThat(client.process().count(Kind.QUEUE_PAIR)).isZero();
        assertThat(client.process().memory().used()).isZero();
    }

    private void assertUnharmed(End bystander) {
        assertThat(bystander.hasEnded()).isFalse();
        cluster.awaitEnd(bystander);
        cluster.assertCarried(bystander, true);
        assertThat(bystander.error()).isNull();
        assertThat(bystander.peer().received()).isEqualTo(200);
        exchangeOverRdma();
    }
}
