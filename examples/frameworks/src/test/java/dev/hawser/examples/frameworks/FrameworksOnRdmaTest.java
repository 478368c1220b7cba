package dev.hawser.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Run by {@code tools/frameworks-on-rdma}, which sets the address to dial from. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
class FrameworksOnRdmaTest {
    private static final int SIZE = 200_000;
    private static final int MTU = 4096;

    @ParameterizedTest
    @EnumSource
    void itRunsOnTheDeviceAndGoesOnWhenRoceIsBlocked(Framework framework) throws Exception {
        try (Framework.Running running = framework.start(Rig.serverAddress())) {
            long packets = Rig.packetsSent();
            long overTcp = running.count(Counter.TCP_BYTES_RECEIVED);
            long failovers = running.count(Counter.FAILOVERS);
            AtomicInteger echoes = new AtomicInteger();
            AtomicBoolean stop = new AtomicBoolean();
            CompletableFuture<Void> traffic = Jobs.async(() -> {
                for (; !stop.get(); echoes.incrementAndGet()) {
                    byte[] request = Noise.bytes(SIZE, echoes.get());
                    assertThat(running.echo().apply(request)).isEqualTo(request);
                }
            });
            Rig.await("echoes over RDMA", () -> echoes.get() >= 3 || traffic.isDone());
            packets = Rig.packetsSent() - packets;
            assertThat(packets).isGreaterThan(2L * 3 * SIZE / MTU);
            assertThat(running.count(Counter.TCP_BYTES_RECEIVED)).isEqualTo(overTcp);
            try (Guest.Fault _ = Guest.roceBlocked()) {
                int before = echoes.get();
                Rig.await("echoes over TCP", () -> echoes.get() >= before + 3 || traffic.isDone());
                stop.set(true);
                Jobs.await(traffic);
            }
            assertThat(running.count(Counter.FAILOVERS)).isGreaterThan(failovers);
            assertThat(running.count(Counter.TCP_BYTES_RECEIVED) - overTcp).isGreaterThan(2L * SIZE);
            IO.println(
                    framework + ": the devices sent " + packets + " packets, and no echo failed when RoCE was blocked");
        }
    }
}
