package dev.hawser.tests.netty;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Resource;
import dev.hawser.netty.HawserChannel;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class RdmaChannelTest extends ChannelSuite {
    RdmaChannelTest() {
        super(Medium.RDMA);
    }

    @Test
    @Tag(Rig.GUEST)
    @Tag(Rig.ROCE)
    void aChannelFallsBackWithinItsConnectTimeoutAndLaterMovesToRdmaUnseen() throws Exception {
        loops.expectAnyTransport();
        try (var _ = Guest.roceBlocked()) {
            connect(
                    loops.server().option(option(Option.UPGRADE_TIMEOUT), Duration.ofSeconds(2)),
                    loops.client().option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 20_000));
            assertThat(atClient.channel().transport().fallbackReason()).isPresent();
            var _ = write(atClient.channel(), bytes(100, 1));
            assertThat(atServer.take(100)).isEqualTo(bytes(100, 1));
        }
        HawserChannel client = atClient.channel();
        Rig.await("RDMA", () -> client.transport().rdma());
        var _ = write(client, bytes(100, 2));
        assertThat(atServer.take(100)).isEqualTo(bytes(100, 2));
        assertThat(client.count(Counter.RDMA_BYTES_SENT)).isPositive();
        assertThat(List.of(atClient.events, atServer.events))
                .allSatisfy(events -> assertThat(events).isEmpty());
    }

    /** The new socket comes to the listener's event loop, and has to find the child's. */
    @Test
    @Tag(Rig.GUEST)
    @Tag(Rig.ROCE)
    void aBrokenTcpSocketIsReplacedUnseen() throws Exception {
        Channel listener = connect(loops.server(), loops.client());
        List<String> before = serverSockets();
        Rig.shell("ss -K -t dport = :" + ((InetSocketAddress) listener.localAddress()).getPort());
        Rig.await(
                "a new socket",
                () -> serverSockets().size() == 1 && !serverSockets().equals(before));

        var _ = write(atClient.channel(), bytes(100, 3));
        assertThat(atServer.take(100)).isEqualTo(bytes(100, 3));
        assertThat(List.of(atClient.events, atServer.events))
                .allSatisfy(events -> assertThat(events).isEmpty());
    }

    private List<String> serverSockets() {
        return loops.serverSide.resources().stream()
                .flatMap(root -> root.flatten().stream())
                .filter(entry -> entry.kind().equals("tcp-path"))
                .map(Resource::detail)
                .toList();
    }
}
