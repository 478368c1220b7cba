package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Option;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.netty.HawserServerChannel;
import dev.hawser.tests.support.Medium;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Leaks.class)
class SocketOptionsTest {
    private static final ChannelOption<Boolean> REUSE_PORT = NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT);

    @AutoClose
    private final Loops loops = new Loops(Medium.TCP);

    private final Set<Channel> accepting = ConcurrentHashMap.newKeySet();

    private ServerBootstrap server() {
        return loops.server().childHandler(new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel child) {
                accepting.add(child.parent());
            }
        });
    }

    @Test
    void serversThatAskToShareAPortBothGetClients() throws Exception {
        Channel first = server().option(REUSE_PORT, true).bind().sync().channel();
        assertThatThrownBy(() -> server().bind(first.localAddress()).sync()).isInstanceOf(BindException.class);
        Channel second = server().option(REUSE_PORT, true)
                .bind(first.localAddress())
                .sync()
                .channel();
        // The kernel picks by a hash of the client's port.
        for (int i = 0; i < 200 && accepting.size() < 2; i++) {
            loops.client()
                    .handler(new Recorder())
                    .connect(first.localAddress())
                    .sync()
                    .channel()
                    .close()
                    .sync();
        }
        assertThat(accepting).containsExactlyInAnyOrder(first, second);
    }

    @Test
    void theBacklogReachesTheKernel() throws Exception {
        Channel listener =
                server().option(ChannelOption.SO_BACKLOG, 37).bind().sync().channel();
        int port = ((InetSocketAddress) listener.localAddress()).getPort();
        Process sockets = new ProcessBuilder("ss", "-Hltn", "sport", "=", ":" + port).start();
        assertThat(sockets.inputReader().readAllAsString()).containsPattern("LISTEN +0 +37 ");
    }

    @Test
    void theOthersAreTranslatedOrRefused() {
        ChannelConfig client = new HawserChannel().config();
        client.setOption(ChannelOption.SO_RCVBUF, 1 << 22);
        client.setOption(ChannelOption.SO_SNDBUF, 1 << 21);
        client.setOption(ChannelOption.SO_LINGER, 7);
        assertThat(client.getOption(HawserChannelOption.of(Option.WINDOW))).isEqualTo(1 << 22);
        assertThat(client.getOption(HawserChannelOption.of(Option.SEND_QUEUE))).isEqualTo(1 << 21);
        assertThat(client.getOption(HawserChannelOption.of(Option.CLOSE_TIMEOUT)))
                .isEqualTo(Duration.ofSeconds(7));
        assertThatThrownBy(() -> client.setOption(ChannelOption.IP_TOS, 8)).hasMessageContaining("traffic-class");
        assertThat(client.setOption(REUSE_PORT, true)).isFalse();
        assertThatThrownBy(() -> new HawserServerChannel().config().setOption(ChannelOption.SO_REUSEADDR, false))
                .hasMessageContaining("cannot be turned off");
    }
}
