package dev.hawser.tests.interop;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.examples.ceph.CephRelay;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.ceph.CephStream;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Both roles against Debian's Ceph monitor and client. One test, since the monitor takes long to start under emulation. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.ROCE)
@Tag(Rig.ANY_SETUP)
@Tag(Rig.CM) // It uses no RDMA-CM, but that run is the shortest.
class RealCephTest {
    private static final String MONITOR = "10.77.0.1:3300";
    private static final Duration WAIT = Duration.ofSeconds(60);

    @Test
    void radosWorksThroughARelayAndAStalledOrKilledMonitorLeavesNothing() throws Exception {
        Baseline baseline = new Baseline(Medium.RDMA);
        String pid = Rig.shell("../tools/ceph-mon-rdma");
        try (Node node = Node.open(Medium.RDMA.options().set(Option.FROM, "").build())) {
            CephMessenger ceph = CephMessenger.on(node);
            try (CephStream stream = ceph.connect(MONITOR)) {
                assertBanner(stream);
            }

            try (CephListener listener = ceph.listen("10.77.0.1:3301")) {
                Thread.ofVirtual().start(new FutureTask<>(() -> {
                    new CephRelay(ceph, MONITOR).serve(listener);
                    return true;
                }));
                Rig.shell(". /tmp/ceph/env; setpriv --regid 3301 --clear-groups rados -c /tmp/ceph/ceph.conf lspools");
            }
            assertThat(node.count(Counter.CONNECTIONS_OPENED)).isGreaterThanOrEqualTo(3);
            assertThat(node.count(Counter.RDMA_BYTES_SENT)).isGreaterThan(1000);

            CephStream idle = ceph.connect(MONITOR);
            CephStream stalled = CephMessenger.on(
                            node, Options.builder().set("peer-timeout", "3s").build())
                    .connect(MONITOR);
            assertBanner(idle);
            assertBanner(stalled);
            Rig.shell("kill -STOP " + pid);
            assertThatThrownBy(() -> stalled.write(ByteBuffer.allocate(48 << 20)))
                    .isInstanceOf(HawserException.Lost.class)
                    .hasMessageContaining("peer-timeout");

            Rig.shell("kill -KILL " + pid);
            assertThatThrownBy(() -> idle.read(ByteBuffer.allocate(1), WAIT)).isInstanceOf(HawserException.Lost.class);
            Baseline.awaitIdle(node);
        } finally {
            Rig.shell("kill -KILL " + pid + " || true; . /tmp/ceph/env; nft delete table ip relay");
        }
        baseline.assertRestored();
    }

    private static void assertBanner(CephStream stream) throws IOException {
        ByteBuffer banner = ByteBuffer.allocate(26);
        assertThat(stream.read(banner, WAIT)).isEqualTo(26);
        assertThat(banner.array()).startsWith("ceph v2\n\20\0".getBytes(US_ASCII));
    }
}
