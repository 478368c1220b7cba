package dev.hawser.tests.interop;

import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Rig.RDMA)
@Tag(Rig.ANY_SETUP)
class RdmaEasyWireTest extends EasyWireSuite {
    private final Baseline baseline = new Baseline(Medium.RDMA);
    private final Node node = Node.open(
            Medium.RDMA.options().set(Option.FROM, Rig.serverAddress()).build());

    RdmaEasyWireTest() throws Exception {
        easy = EasyRdma.on(node);
        peer = new HandEnd(
                LinuxFabric.open(),
                Rig.clientDevice(),
                InetAddress.ofLiteral(Rig.clientAddress()),
                () -> LockSupport.parkNanos(5_000_000));
        listener = easy.listen(Rig.serverAddress() + ":0");
    }

    @Override
    <T> T await(CompletableFuture<T> future) throws Exception {
        return future.get(WAIT.toSeconds(), TimeUnit.SECONDS);
    }

    @AfterEach
    void nothingIsLeft() throws Exception {
        node.close();
        peer.close();
        baseline.assertRestored();
    }

    @Test
    @Tag(Rig.ROCE)
    void aDisconnectIsAnsweredWhileTheSessionStaysOpen() throws Exception {
        assertADisconnectIsAnsweredWhileTheSessionStaysOpen();
    }
}
