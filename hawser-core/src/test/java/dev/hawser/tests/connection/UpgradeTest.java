package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Jobs.failureOf;
import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.wire.Frames;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The way from TCP to a queue pair, on a kernel device, and everything that can go wrong on it. */
@Tag(Rig.RDMA)
class UpgradeTest {
    private static final Options NO_RETRY =
            Options.builder().set(Option.FAILOVER, false).build();
    private static final Options RDMA_ONLY =
            Options.builder().set(Option.TRANSPORT, TransportMode.RDMA).build();

    @ParameterizedTest
    @Tag(Rig.DIRECT)
    @ValueSource(booleans = {true, false})
    void aFailedTransitionIsNamedAndHarmsOnlyItsConnection(boolean onClient) throws Exception {
        Baseline baseline = new Baseline(RDMA);
        Meddler meddler = new Meddler();
        try (Node faulty = meddler.open(RDMA.options().build());
                Node healthy = Node.open(RDMA.options().build())) {
            Node client = onClient ? faulty : healthy;
            Listener listener = (onClient ? healthy : faulty).listen(RDMA.host() + ":0");
            Connection bystander = client.connect(Pair.address(listener));
            Connection bystanderPeer = listener.accept(PATIENCE);
            Map<Class<?>, String> steps = Map.of(
                    Transition.Init.class,
                    "from RESET to INIT with Init[port=1",
                    Transition.ReadyToReceive.class,
                    "from INIT to RTR with ReadyToReceive[route=",
                    Transition.ReadyToSend.class,
                    "from RTR to RTS with ReadyToSend[psn=");
            for (Map.Entry<Class<?>, String> step : steps.entrySet()) {
                meddler.hook = (method, arguments) -> {
                    if (method.equals("modify") && step.getKey().isInstance(arguments[0])) {
                        throw new FabricException("ibv_modify_qp", Errno.EINVAL);
                    }
                };
                assertThatThrownBy(() -> client.connect(Pair.address(listener), RDMA_ONLY))
                        .isInstanceOf(HawserException.RdmaUnavailable.class)
                        .hasMessageContainingAll(step.getValue(), "EINVAL");
                try (Connection fallen = client.connect(Pair.address(listener), NO_RETRY);
                        Connection accepted = listener.accept(PATIENCE)) {
                    Pair.exchange(fallen, accepted);
                    assertThat(fallen.transport().fallbackReason().orElseThrow())
                            .contains(step.getValue(), onClient ? "client" : "server");
                    assertThat(accepted.transport().fallbackReason())
                            .isEqualTo(fallen.transport().fallbackReason());
                }
                Pair.exchange(bystander, bystanderPeer);
            }
            RDMA.assertCarried(bystander);
            assertThat(faulty.count(Counter.FALLBACKS)).isEqualTo(steps.size());
            meddler.hook = (method, _) -> {
                if (method.equals("modify")) {
                    throw new FabricException("ibv_modify_qp", Errno.EIO);
                }
            };
            bystander.close();
            Baseline.awaitIdle(faulty);
        }
        baseline.assertRestored();
    }

    @ParameterizedTest
    @EnumSource
    void aDamagedHandshakeRecordHarmsOnlyItsConnection(Relay.Damage damage) throws Exception {
        Baseline baseline = new Baseline(RDMA);
        try (Pair pair = new Pair(RDMA)) {
            Options hasty = Options.builder()
                    .set("handshake-timeout", damage == Relay.Damage.SWAP_WITH_NEXT ? "1s" : "60s")
                    .build();
            Listener listener = pair.serverNode.listen(RDMA.host() + ":0", hasty);
            listener.onAccept(connection -> connection.onMessage(message -> message.reply(message.segment())));
            for (int record = 0; record < 6; record++) {
                try (Relay relay = new Relay(listener, record % 2 == 0, record / 2, damage)) {
                    Throwable failure = catchThrowable(() -> {
                        try (Connection connection = pair.clientNode.connect(relay.address(), hasty);
                                Message reply = connection.call(new byte[] {7}, PATIENCE)) {
                            assertThat(reply.toByteArray()).containsExactly(7);
                            assertThat(connection.transport().rdma() || damage != Relay.Damage.SPLIT)
                                    .isTrue();
                        }
                    });
                    if (failure != null || damage == Relay.Damage.TRUNCATE) {
                        assertThat(failure).as("record %d", record).isInstanceOf(HawserException.class);
                        assertThat(damage).as("record %d: %s", record, failure).isNotEqualTo(Relay.Damage.SPLIT);
                    }
                }
            }
            Pair.exchange(pair.client, pair.server);
            pair.client.close();
            Baseline.awaitIdle(pair.clientNode);
            Baseline.awaitIdle(pair.serverNode);
        }
        baseline.assertRestored();
    }

    @Test
    @SuppressWarnings("restricted")
    void aFalseCreditOnTheQueuePairIsAProtocolError() throws Exception {
        Meddler meddler = new Meddler();
        try (Pair pair = new Pair(RDMA);
                Node liar = meddler.open(RDMA.options().build())) {
            Connection lying = liar.connect(Pair.address(pair.listener));
            Connection victim = pair.listener.accept(PATIENCE);
            meddler.hook = (method, arguments) -> {
                if (method.equals("stageEntry")) {
                    MemorySegment frame =
                            MemorySegment.ofAddress((long) arguments[0]).reinterpret(Frames.HEADER);
                    Frames.setWord(frame, 0, 0, Frames.withUpperHalf(Frames.word(frame, 0, 0), -1));
                }
            };
            lying.send(new byte[1]);
            assertThat(failureOf(victim.closed()))
                    .isInstanceOf(HawserException.Protocol.class)
                    .hasMessageContaining("false credit");
            Pair.exchange(pair.client, pair.server);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPairWithOneDeviceAgreesOnTcp(boolean clientLacksIt) throws Exception {
        Options with = RDMA.options().build();
        Options without = RDMA.options().set(Option.DEVICE, "absent0").build();
        Pair pair = new Pair(RDMA, clientLacksIt ? without : with, clientLacksIt ? with : without);
        try {
            Pair.exchange(pair.client, pair.server);
            Medium.TCP.assertCarried(pair.client);
            assertThat(pair.server.transport().fallbackReason().orElseThrow()).contains("no RDMA device absent0");
            assertThatThrownBy(() -> pair.clientNode.connect(Pair.address(pair.listener), RDMA_ONLY))
                    .isInstanceOf(HawserException.RdmaUnavailable.class)
                    .hasMessageContaining("absent0");
        } finally {
            pair.closeNodes();
        }
    }

    /** The kernel blocks like this while it looks for a peer that is unreachable. */
    @Test
    @Tag(Rig.DIRECT)
    void aTransitionThatBlocksHoldsUpNoOtherConnection() throws Exception {
        Meddler meddler = new Meddler();
        Options options = RDMA.options()
                .set(Option.FROM, "")
                .set(Option.RDMA_ADDRESS, Rig.serverAddress())
                .build();
        try (Node node = meddler.open(options);
                Listener listener = node.listen("127.0.0.1:0")) {
            Connection bystander = node.connect(Pair.address(listener));
            Connection bystanderPeer = listener.accept(PATIENCE);
            CompletableFuture<Void> entered = new CompletableFuture<>();
            CompletableFuture<Void> released =
                    new CompletableFuture<Void>().completeOnTimeout(null, 2, TimeUnit.MINUTES);
            meddler.hook = (method, arguments) -> {
                if (method.equals("modify") && arguments[0] instanceof Transition.ReadyToReceive) {
                    entered.complete(null);
                    released.join();
                }
            };
            Future<Connection> held = node.connectAsync(Pair.address(listener));
            Jobs.await(entered);
            Pair.exchange(bystander, bystanderPeer);
            released.complete(null);
            Pair.exchange(Jobs.await(held), listener.accept(PATIENCE));
            RDMA.assertCarried(Jobs.await(held));
        }
    }

    @Test
    @Tag(Rig.GUEST)
    @Tag(Rig.ROCE)
    void withRoceBlockedTheFallbackKeepsToTheDefaultHandshakeDeadline() throws Exception {
        Options defaults = Options.builder()
                .set(Option.HANDSHAKE_TIMEOUT, Option.HANDSHAKE_TIMEOUT.defaultValue())
                .set(Option.UPGRADE_TIMEOUT, Option.UPGRADE_TIMEOUT.defaultValue())
                .build();
        Pair pair = new Pair(RDMA);
        pair.client.close();
        try (pair;
                Guest.Fault _ = Guest.roceBlocked()) {
            Connection fallen = pair.clientNode.connect(Pair.address(pair.listener), defaults);
            Pair.exchange(fallen, pair.listener.accept(PATIENCE));
            Medium.TCP.assertCarried(fallen);
            assertThat(fallen.transport().fallbackReason().orElseThrow()).contains("probe");
            fallen.abort();
        }
    }

    @Test
    void rdmaCanUseAnotherAddressThanTcp() throws Exception {
        Options options = RDMA.options()
                .set(Option.FROM, "")
                .set(Option.RDMA_ADDRESS, Rig.serverAddress())
                .set(Option.MTU, 1024)
                .set(Option.TRAFFIC_CLASS, 104)
                .build();
        try (Node node = Node.open(options);
                Listener listener = node.listen("127.0.0.1:0")) {
            Connection connection = node.connect(Pair.address(listener));
            Pair.exchange(connection, listener.accept(PATIENCE));
            RDMA.assertCarried(connection);
            assertThat(connection.transport().detail()).contains(Rig.serverDevice());
        }
    }

    @ParameterizedTest
    @Tag(Rig.GUEST)
    @Tag(Rig.ROCE)
    @ValueSource(strings = {"vlan", "ipv6"})
    void theGidFollowsTheLocalAddressAsTheTableIsNow(String kind) throws Exception {
        String host = kind.equals("vlan") ? "10.77.5.1" : "[fd77::1]";
        try (Pair pair = new Pair(RDMA);
                Guest.Fault _ = Guest.change(
                        "ip link add link veth0 name veth0.5 type vlan id 5 && ip addr add 10.77.5.1/24 dev veth0.5 && ip link set veth0.5 up",
                        "ip link del veth0.5")) {
            Rig.await(
                    "the VLAN's GID",
                    () -> Rig.shell("cat /sys/class/infiniband/rxe0/ports/1/gids/? 2>/dev/null; true")
                            .contains("0a4d:0501"));
            Listener listener = pair.serverNode.listen(host + ":0");
            try (Connection connection = pair.serverNode.connect(
                    Pair.address(listener),
                    Options.builder()
                            .set(Option.FROM, "")
                            .set("transport", "rdma")
                            .build())) {
                Pair.exchange(connection, listener.accept(PATIENCE));
                RDMA.assertCarried(connection);
                assertThat(connection.transport().detail())
                        .contains("RoCE v2", kind.equals("vlan") ? "10.77.5.1" : "fd77");
            }
        }
    }
}
