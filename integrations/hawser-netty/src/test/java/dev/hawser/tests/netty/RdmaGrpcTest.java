package dev.hawser.tests.netty;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class RdmaGrpcTest extends GrpcSuite {
    RdmaGrpcTest() {
        super(Medium.RDMA);
    }

    @Test
    @Tag(Rig.GUEST)
    void aStreamSurvivesRoceBeingBlocked() throws Exception {
        loops.expectAnyTransport();
        start();
        StreamObserver<byte[]> chat = chat();
        exchange(chat, bytes(100_000, 1));
        assertThat(loops.count(Counter.TCP_BYTES_SENT)).isZero();
        try (var _ = Guest.roceBlocked()) {
            exchange(chat, bytes(100_000, 2));
        }
        assertThat(loops.count(Counter.TCP_BYTES_SENT)).isGreaterThan(200_000);
        assertThat(loops.count(Counter.FAILOVERS)).isPositive();
        chat.onCompleted();
        ended.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
        assertThat(loops.clientSide.count(Counter.CONNECTIONS_OPENED)).isOne();
    }
}
