package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Jobs.failureOf;
import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SetupMode;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Rig;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Set-up through RDMA-CM on a kernel device. After each test, no cm_id, context, descriptor or thread is left. */
@Tag(Rig.RDMA)
@Tag(Rig.CM)
class CmTest {
    private static final Options RDMA_ONLY =
            Options.builder().set(Option.TRANSPORT, TransportMode.RDMA).build();
    private static final Options HASTY = Options.builder()
            .set(Option.FAILOVER, false)
            .set(Option.UPGRADE_TIMEOUT, Duration.ofSeconds(2))
            .build();

    private final Baseline baseline = new Baseline(RDMA);
    private final Meddler atClient = new Meddler();
    private final Meddler atServer = new Meddler();
    private Node client;
    private Node server;
    private Listener listener;
    private String address;

    @BeforeEach
    void open() throws Exception {
        client = atClient.open(RDMA.options().build());
        server = atServer.open(RDMA.options().build());
        listener = server.listen(RDMA.host() + ":0");
        address = Pair.address(listener);
    }

    @AfterEach
    void nothingIsLeft() {
        client.close();
        server.close();
        baseline.assertRestored();
    }

    @Test
    void anUnknownUsedOrLateTokenIsRejectedAndTheSharedListenerGoesWithItsLastHold() throws Exception {
        AtomicReference<InetSocketAddress> named = new AtomicReference<>();
        AtomicLong token = new AtomicLong();
        atClient.hook = (method, arguments) -> {
            switch (method) {
                case "resolveAddress" -> named.set((InetSocketAddress) arguments[1]);
                case "connect" ->
                    token.set(ByteBuffer.wrap((byte[]) arguments[1])
                            .order(ByteOrder.LITTLE_ENDIAN)
                            .getLong());
                default -> {}
            }
        };
        atClient.lost = "connect";
        Future<Connection> holder = client.connectAsync(address);
        Rig.await("the first request", () -> token.get() != 0);
        InetSocketAddress shared = named.get();
        long heldToken = token.get();

        client.connect(address, HASTY).close();
        listener.accept(PATIENCE).close();
        long late = token.get();
        atClient.lost = "";
        Connection served = client.connect(address);
        Connection accepted = listener.accept(PATIENCE);
        assertThat(List.of(heldToken, late, token.get())).doesNotHaveDuplicates();
        assertThat(named.get()).isEqualTo(shared);

        for (long stray : new long[] {42, late, token.get()}) {
            assertThat(CmCaller.request(shared, stray)).isEqualTo(CmEvent.Kind.REJECTED);
        }
        // The listener, the holder's idle id and the two ends of the connection.
        Rig.await("the strays to go", () -> Rig.kernelResources().get("cm_id") == 4);
        Pair.exchange(served, accepted);
        RDMA.assertCarried(served);

        assertThat(Ledger.kinds(server)).containsOnlyOnce("cm-listener", "cm-hold");
        holder.cancel(false);
        Rig.await("the listener to close", () -> !Ledger.kinds(server).contains("cm-listener"));
        CmChannel channel = LinuxFabric.open().verbs().openCmChannel();
        try {
            channel.listen(shared, 1, 0).close();
        } finally {
            channel.close();
        }
    }

    @Test
    void aStepThatNeverEndsMeetsTheDeadlineAndIsNamed() throws Exception {
        client.connect(address).close();
        listener.accept(PATIENCE).close();
        for (Map.Entry<String, String> step : Map.of(
                        "resolveAddress", "the address of", "resolveRoute", "a route to", "connect", "an answer from")
                .entrySet()) {
            atClient.lost = step.getKey();
            assertFallsBack(client.connect(address, HASTY), "RDMA-CM still waited for " + step.getValue());
        }
    }

    @Test
    void aFailedCallIsNamedAtBothEndsAndHarmsOnlyItsConnection() throws Exception {
        Connection bystander = client.connect(address);
        Connection bystanderPeer = listener.accept(PATIENCE);
        Map<Meddler, List<String>> calls = Map.of(
                atClient, List.of("createId", "resolveAddress", "resolveRoute", "connect"),
                atServer, List.of("listen", "ready", "accept"));
        for (Meddler end : calls.keySet()) {
            for (String call : calls.get(end)) {
                end.hook = (method, _) -> {
                    if (method.equals(call)) {
                        throw new FabricException(call, Errno.ENOMEM);
                    }
                };
                Options once = Options.builder().set(Option.FAILOVER, false).build();
                assertFallsBack(client.connect(address, once), call + ": out of memory");
            }
            end.hook = (_, _) -> {};
        }
        Rig.await("only the bystander's ids", () -> Rig.kernelResources().get("cm_id") == 2);
        Pair.exchange(bystander, bystanderPeer);
        RDMA.assertCarried(bystander);
    }

    /** The CLOSE frame is kept off the queue pair and slowed on TCP, so the teardown is sure to overtake it. */
    @ParameterizedTest
    @EnumSource(names = {"AUTO", "RDMA"})
    void anAbortKeepsItsReasonWhenTheTeardownComesFirst(TransportMode mode) throws Exception {
        try (Relay relay = new Relay(listener, true, 3, Relay.Damage.SPLIT)) {
            Connection aborting = client.connect(
                    relay.address(),
                    Options.builder().set(Option.TRANSPORT, mode).build());
            Connection victim = listener.accept(PATIENCE);
            Pair.exchange(aborting, victim);
            atClient.lost = "postSends";
            aborting.abort();

            assertThat(failureOf(victim.closed()))
                    .isInstanceOf(HawserException.Lost.class)
                    .hasMessageContaining("aborted");
            assertThat(server.count(Counter.FAILOVERS)).isZero();
            RDMA.assertCarried(victim);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"AUTO", "RDMA"})
    void bothEndsClosingTogetherBothSucceed(TransportMode mode) throws Exception {
        for (int round = 0; round < 4; round++) {
            Connection dialled = client.connect(
                    address, Options.builder().set(Option.TRANSPORT, mode).build());
            Connection accepted = listener.accept(PATIENCE);
            Pair.exchange(dialled, accepted);
            dialled.flush(PATIENCE);
            accepted.flush(PATIENCE);
            List<Connection> ends = round % 2 == 0 ? List.of(dialled, accepted) : List.of(accepted, dialled);
            for (Future<Void> closed : ends.stream().map(Connection::closeAsync).toList()) {
                assertThat(failureOf(closed)).isNull();
            }
            ends.forEach(RDMA::assertCarried);
        }
        assertThat(client.count(Counter.FAILOVERS) + server.count(Counter.FAILOVERS))
                .isZero();
    }

    @Test
    @Tag(Rig.ROCE)
    void oneEndThatAsksForItIsEnough() throws Exception {
        Options direct = Options.builder().set(Option.SETUP, SetupMode.DIRECT).build();
        String plain = Pair.address(server.listen(RDMA.host() + ":0", direct));

        RDMA.assertCarried(client.connect(plain, direct));
        assertThat(Rig.kernelResources()).containsEntry("cm_id", 0L);
        RDMA.assertCarried(client.connect(plain));
        RDMA.assertCarried(client.connect(address, direct));
        assertThat(Rig.kernelResources()).containsEntry("cm_id", 4L);
    }

    @Test
    @Tag(Rig.IWARP)
    void aPortThatATcpSocketHasTakenIsPickedAgain() throws Exception {
        AtomicInteger refusals = new AtomicInteger();
        for (Meddler end : List.of(atClient, atServer)) {
            AtomicInteger calls = new AtomicInteger();
            end.hook = (method, _) -> {
                if ((method.equals("listen") || method.equals("connect")) && calls.incrementAndGet() <= 2) {
                    refusals.incrementAndGet();
                    throw new FabricException(method, Errno.EADDRINUSE);
                }
            };
        }
        Pair.exchange(client.connect(address, RDMA_ONLY), listener.accept(PATIENCE));
        assertThat(refusals).hasValue(4);
    }

    @Test
    @Tag(Rig.IWARP)
    @Tag(Rig.GUEST)
    void aConnectThatBlocksInTheKernelHoldsUpNeitherFallbackNorClose() throws Exception {
        CompletableFuture<Thread> blocked = new CompletableFuture<>();
        atClient.hook = (method, _) -> {
            if (method.equals("connect")) {
                blocked.complete(Thread.currentThread());
            }
        };
        client.connect(
                        address,
                        Options.builder()
                                .set(Option.TRANSPORT, TransportMode.TCP)
                                .build())
                .close();
        listener.accept(PATIENCE).close();
        try (Guest.Fault _ =
                Guest.change("""
                tc qdisc add dev veth0 clsact
                tc filter add dev veth0 ingress protocol ip prio 1 u32 match ip dport %d 0xffff action pass
                tc filter add dev veth0 ingress protocol ip prio 2 u32 match ip protocol 6 0xff action drop""".formatted(listener.address().getPort()), "tc qdisc del dev veth0 clsact")) {
            assertFallsBack(client.connect(address, HASTY), "RDMA-CM still waited for an answer");
            client.close();

            assertThat(client.resources()).isEmpty();
            assertThat(await(blocked).isAlive()).isTrue();
        }
    }

    @Test
    @Tag(Rig.GUEST)
    void aDeviceThatDoesNotServeTheAddressIsNamed() {
        Options wrong = RDMA.options()
                .set(Option.TRANSPORT, TransportMode.RDMA)
                .set(Option.DEVICE, Rig.serverDevice())
                .build();

        assertThatThrownBy(() -> client.connect(address, wrong))
                .isInstanceOf(HawserException.RdmaUnavailable.class)
                .hasMessageContaining("belongs to " + Rig.clientDevice());
    }

    private void assertFallsBack(Connection fallen, String reason) throws Exception {
        try (fallen;
                Connection accepted = listener.accept(PATIENCE)) {
            Pair.exchange(fallen, accepted);
            assertThat(fallen.transport().fallbackReason().orElseThrow()).contains(reason);
            assertThat(accepted.transport().fallbackReason())
                    .isEqualTo(fallen.transport().fallbackReason());
        }
    }
}
