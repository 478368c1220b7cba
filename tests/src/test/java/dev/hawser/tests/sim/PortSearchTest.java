package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which ports count for an address, what is said when none does, and whether that is asked again. */
class PortSearchTest extends Simulated {
    private static final Script IDLE = Script.BRIEF.then(Script.Ending.HOLD);

    private final Host near = sim.emptyHost("client");

    @Test
    void anUncabledPortOfAnotherAddressNeitherHidesTheHintNorCausesRetries() {
        Device device = near.addDevice(Profile.MLX5);
        near.addAddress("192.0.2.50");
        near.addAddress("198.51.100.1", device.port(1), 0);
        device.addPort().down();
        start(Profile.MLX5);

        assertThat(reasonWithoutRetries()).contains("set rdma-address").doesNotContain("is down");
    }

    @Test
    void thePortOfTheAddressIsWaitedFor() {
        Port port = near.addDevice(Profile.MLX5).port(1);
        near.addAddress("192.0.2.50", port, 0);
        port.down();
        start(Profile.MLX5);
        End end = connect(IDLE);
        assertThat(reason(end)).contains("port 1 is down", "rdma-address");

        sim.runFor(Duration.ofMinutes(10));
        port.up();
        assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(Duration.ofSeconds(10));
    }

    @Test
    void aBurstOfConnectionsSharesOneScan() {
        near.addDevice(Profile.MLX5);
        near.addAddress("192.0.2.50", near.addDevice(Profile.MLX5).port(1), 0);
        start(Profile.MLX5);
        AtomicInteger queries = count(Call.QUERY_PORT);

        List<Attempt> together = List.of(client.dial(server, IDLE), client.dial(server, IDLE));
        together.forEach(
                attempt -> assertThat(cluster.established(attempt).rails()).isEqualTo(1));
        assertThat(connect(IDLE).rails()).isEqualTo(1);

        assertThat(queries).hasValue(2);
    }

    @Test
    void theIpoibInterfaceGivesThePartition() {
        Host far = sim.emptyHost("server");
        Port own = near.addDevice(Profile.MLX5_INFINIBAND).port(1);
        Port other = far.addDevice(Profile.MLX5_INFINIBAND).port(1);
        // As in a shared fabric, both are limited members of the default partition.
        own.partitionKeys(0x7fff, 0x8042);
        other.partitionKeys(0x7fff, 0x8001, 0x0042);
        near.addAddressInPartition("192.0.2.50", own, 0x8042);
        far.addAddressInPartition("192.0.2.51", other, 0x8042);
        startPair(near, far, Script.MIXED);

        exchangeOverRdma();

        assertThat(last(near.device(), Transition.Init.class).partitionIndex()).isEqualTo(1);
        assertThat(last(far.device(), Transition.Init.class).partitionIndex()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ack-timeout=8", "ack-timeout=20"})
    void aSilentInfinibandPathHasItsOwnHint(String setting) {
        startPair(
                sim.host("a", Profile.MLX5_INFINIBAND), sim.host("b", Profile.MLX5_INFINIBAND), Script.MIXED, setting);
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertThat(exchangeOverTcp()).contains("partition", "full member").doesNotContain("4791");
    }

    @Test
    void aPortWithoutALinkLayerIsSkippedForGood() {
        near.addDevice(Profile.MLX5_INFINIBAND).port(1).withoutLinkLayer();
        near.addAddress("192.0.2.50");
        start(Profile.MLX5_INFINIBAND);
        assertThat(reasonWithoutRetries()).contains("EFA", "reliable connections");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void directSetupOnIwarpSaysThatItCannotBeDone(boolean atClient) {
        near.addAddress("192.0.2.50", near.addDevice(Profile.SIW).port(1), 0);
        client = cluster.start(near, atClient ? "setup=direct" : "setup=auto");
        server = cluster.serve(sim.host("server", Profile.SIW), IDLE, atClient ? "setup=auto" : "setup=direct");
        assertThat(reasonWithoutRetries()).contains("setup=direct cannot be done", "iWARP");
    }

    @ParameterizedTest
    @EnumSource(names = {"LIST_DEVICES", "OPEN_DEVICE", "CM_CREATE_CHANNEL", "CREATE_CHANNEL", "ALLOCATE_DOMAIN"})
    void whereRdmaIsRequiredAShortageIsALimitAndPasses(Call call) {
        startPair(sim.host("a", Profile.MLX5), sim.host("b", Profile.MLX5), Script.MIXED, "transport=rdma", "setup=cm");
        client.process().faults(FaultPlan.always(call));
        assertThat(cluster.refusal(client, server)).isInstanceOf(HawserException.Limit.class);
        client.process().faults(FaultPlan.NONE);
        exchangeOverRdma();
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "LOAD_VERBS",
                "LIST_DEVICES",
                "OPEN_DEVICE",
                "QUERY_PORT",
                "QUERY_GIDS",
                "ALLOCATE_DOMAIN",
                "CREATE_CHANNEL",
                "CREATE_COMPLETION_QUEUE",
                "CREATE_QUEUE_PAIR",
                "TO_INIT",
                "TO_READY_TO_RECEIVE",
                "TO_READY_TO_SEND",
                "CM_CREATE_CHANNEL",
                "CM_CREATE_ID",
                "CM_LISTEN",
                "CM_RESOLVE_ADDRESS",
                "CM_RESOLVE_ROUTE",
                "CM_CONNECT",
                "CM_ACCEPT",
                "CM_EVENT",
                "POLL_COMPLETIONS",
                "ARM"
            })
    void anErrorFromACallCostsOneAttempt(Call failing) {
        int thrown = 0;
        for (Profile profile : List.of(Profile.MLX5, Profile.SIW)) {
            for (int side = 0; side < 2; side++) {
                startPair(
                        sim.host("a" + profile.driver() + side, profile),
                        sim.host("b" + profile.driver() + side, profile),
                        IDLE,
                        "setup=cm");
                AtomicBoolean spent = new AtomicBoolean();
                model.rdmaBroken();
                (side == 0 ? client : server).process().faults(call -> {
                    if (call == failing && !spent.getAndSet(true)) {
                        throw new OutOfMemoryError("staged");
                    }
                    return false;
                });
                End end = connect(IDLE);
                assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(Duration.ofSeconds(10));
                assertThat(end.error()).isNull();
                thrown += spent.getAndSet(true) ? 1 : 0;
            }
        }
        assertThat(thrown).isPositive();
    }

    private void start(Profile serverDevice) {
        startPair(near, sim.host("server", serverDevice), IDLE);
    }

    private String reasonWithoutRetries() {
        End end = connect(IDLE);
        AtomicInteger opened = count(Call.OPEN_DEVICE);
        sim.runFor(Duration.ofMinutes(1));
        assertThat(opened).hasValue(0);
        return reason(end);
    }

    private AtomicInteger count(Call counted) {
        AtomicInteger calls = new AtomicInteger();
        client.process().faults(call -> {
            calls.addAndGet(call == counted ? 1 : 0);
            return false;
        });
        return calls;
    }

    private static String reason(End end) {
        return end.connection.transport().fallbackReason().orElseThrow();
    }
}
