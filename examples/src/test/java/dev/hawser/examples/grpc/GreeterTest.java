package dev.hawser.examples.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserIoHandlerFactory;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class GreeterTest {
    @Test
    void aCallCrossesAHawserConnection() throws Exception {
        HawserIoHandlerFactory hawser = HawserIoHandler.newFactory();
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(1, hawser);
        try {
            Server server = Greeter.serve(group, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            ManagedChannel channel =
                    Greeter.dial(group, server.getListenSockets().getFirst());
            assertThat(Greeter.greet(channel, "Ada", Duration.ofMinutes(1))).isEqualTo("Hello, Ada");
            assertThat(channel.shutdown().awaitTermination(1, TimeUnit.MINUTES)).isTrue();
            assertThat(server.shutdown().awaitTermination(1, TimeUnit.MINUTES)).isTrue();
        } finally {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
        assertThat(hawser.count(Counter.FRAMES_SENT)).isPositive();
        assertThat(hawser.resources()).isEmpty();
    }
}
