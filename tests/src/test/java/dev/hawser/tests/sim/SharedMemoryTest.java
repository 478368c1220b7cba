package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Ledger;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When two processes share memory, and what they say when they do not. */
class SharedMemoryTest extends Simulated {
    private static final Script BULK = Script.MIXED.sending(40, 300_000);

    private final Host host = sim.host("host", Profile.MLX5);

    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1", "localhost", "host", "192.0.2.1"})
    void twoProcessesOfOneHostShareMemoryUnasked(String address) {
        startPair(host, host, Script.MIXED);
        End end = cluster.established(client.dial(address + ":" + Member.PORT, Options.defaults(), Script.MIXED));
        cluster.awaitEnd(end);
        cluster.assertCarried(end, Transport.Kind.SHM);
        assertThat(end.connection.count(Counter.FALLBACKS)).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"device=mlx5_0", "rdma-address=192.0.2.1", "transport=rdma"})
    void anEndThatAsksForRdmaGetsIt(String setting) {
        client = cluster.start(host, setting);
        server = cluster.serve(host, Script.MIXED);
        exchangeOverRdma();
        server.closeListener();
        cluster.await("the listener closes", server::listenerIsClosed);
        client.listen(() -> Script.MIXED);
        cluster.assertCarried(cluster.exchange(/* client= */ server, /* server= */ client, Script.MIXED), true);
    }

    @Test
    void anotherUserGoesOnAsBeforeAndIsToldWhy() {
        startPair(host, host, Script.MIXED);
        client.process().user("another");
        assertThat(exchangeOverRdma().connection.transport().detail()).contains("another user", "shm-other-users");
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, true"})
    void bothEndsMustAllowAnotherUser(boolean atClient, boolean atServer) {
        client = cluster.start(host, "transport=shm", "shm-other-users=" + atClient);
        server = cluster.serve(host, Script.MIXED, "shm-other-users=" + atServer);
        client.process().user("another");
        assertThat(cluster.refusal(client, server))
                .isInstanceOf(HawserException.Refused.class)
                .hasMessageContaining("shm-other-users");
    }

    @Test
    void theConnectionOutlivesItsTcpSocket() {
        startPair(host, host, Script.IDLE);
        End end = connect(Script.IDLE);
        sim.tcp().reset(server.process());
        sim.runFor(Duration.ofMinutes(2));
        assertThat(end.hasEnded()).isFalse();
        end.close();
        cluster.awaitEnd(end);
        assertThat(end.error()).isNull();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "transport=shm | transport=auto | out of reach",
                "transport=auto | transport=shm | out of reach",
                "transport=shm | transport=tcp | the server's transport option is tcp",
                "transport=rdma | transport=shm | the server's transport option is shm",
                "shm-folder=/a | transport=shm | no shm-folder is set"
            })
    void aRequirementThatCannotBeMetNamesTheCause(String atClient, String atServer, String cause) {
        client = cluster.start(host, atClient);
        server = cluster.serve(sim.host("other", Profile.MLX5), Script.MIXED, atServer);
        assertThat(cluster.refusal(client, server)).hasMessageContaining(cause);
    }

    @Test
    void twoHostsWithTheSameFolderSettingGoOnAsBefore() {
        startPair(sim.host("near"), sim.host("far"), Script.MIXED, "shm-folder=/run/hawser");
        assertThat(exchangeOverTcp()).contains("the client's socket is not in /run/hawser");
    }

    @Test
    void slabsComeWithTheLoadAndGoWithIt() {
        startPair(host, host, Script.IDLE);
        End end = connect(BULK.thinking(Duration.ofMillis(1)));
        cluster.await("a slab is mapped", () -> Ledger.kinds(server.node()).contains("peer-slab"));
        assertThat(server.node().resources().getFirst().detail()).doesNotStartWith("0 B");
        cluster.await("it is dropped", () -> !Ledger.kinds(server.node()).contains("peer-slab"));
        end.peer().close();
        cluster.awaitEnd(end);
        assertThat(end.connection.count(Counter.SHM_BYTES_SENT)).isGreaterThan(1 << 20);
    }

    @Test
    void slabsGoWithTheirConnection() {
        startPair(host, host, Script.IDLE);
        End end = connect(BULK.thinking(Duration.ofMillis(1)));
        cluster.await("a slab is mapped", () -> Ledger.kinds(server.node()).contains("peer-slab"));
        assertThat(Ledger.kinds(client.node())).contains("shared-pool");
        end.abort();
        cluster.awaitEnd(end);
        sim.runFor(Duration.ofMillis(100));
        assertThat(Ledger.kinds(client.node())).doesNotContain("shared-pool");
    }

    @Test
    void messagesThatWaitForAReaderHoldNoSlab() {
        client = cluster.start(host);
        server = cluster.serve(host, Script.IDLE.read(Script.Reading.PAUSED), "window=256 KiB");
        End end = connect(Script.IDLE.sending(40, 300_000));
        sim.runFor(Duration.ofSeconds(10));
        assertThat(end.connection.count(Counter.WINDOW_STALLS)).isPositive();
        assertThat(Ledger.kinds(server.node())).doesNotContain("peer-slab");
    }

    @ParameterizedTest
    @CsvSource({"1000 KiB, 1 GiB", "1 GiB, 1000 KiB"})
    void withoutRoomForASlabAllGoesThroughTheRing(String atClient, String atServer) {
        client = cluster.start(host, "memory-limit=" + atClient);
        Script paced = Script.MIXED.sending(60, 40_000).thinking(Duration.ofMillis(1));
        server = cluster.serve(host, paced, "memory-limit=" + atServer);
        End end = connect(paced);
        cluster.await("the end", () -> {
            assertThat(Ledger.kinds(client.node())).doesNotContain("peer-slab");
            assertThat(Ledger.kinds(server.node())).doesNotContain("peer-slab");
            return end.isOver() && end.peer().isOver();
        });
        cluster.assertCarried(end, Transport.Kind.SHM);
    }

    /** The messages fill the ring, a frame each, but are too few bytes to draw an acknowledgement that would also wake it. */
    @Test
    void aWriterThatWaitsForRoomInItsRingIsWokenAtOnce() throws HawserException {
        startPair(host, host, Script.IDLE);
        End end = connect(Script.IDLE);
        sim.runFor(Duration.ofSeconds(1));
        server.freeze();
        int count = 260;
        for (int i = 0; i < count; i++) {
            send(end, /* count= */ 1, /* size= */ 1);
            sim.runFor(Duration.ofNanos(200_000));
        }
        server.process().thaw();
        assertThat(timeUntil(() -> end.peer().received() == count)).isLessThan(Duration.ofMillis(1));
        assertThat(end.connection.transport().kind()).isEqualTo(Transport.Kind.SHM);
    }

    @Test
    void aKilledPeerIsNoticedAtOnce() {
        startPair(host, host, Script.IDLE);
        End end = connect(Script.IDLE);
        sim.runFor(Duration.ofSeconds(7));
        server.kill();
        assertThat(timeUntil(end::hasEnded)).isLessThan(Duration.ofMillis(1));
        assertThat(end.error()).isInstanceOf(HawserException.Lost.class);
    }
}
