package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Medium;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.DatagramConnectNotExistsTest;
import io.netty.testsuite.transport.socket.DatagramConnectedWriteExceptionTest;
import io.netty.testsuite.transport.socket.DatagramUnicastIPv6Test;
import io.netty.testsuite.transport.socket.DatagramUnicastInetTest;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** Netty's own datagram tests, on Hawser's loops. Those for multicast are left out, since they would leave loopback. */
@ExtendWith(Leaks.class)
@Tag("slow")
class DatagramSuiteTest {
    @AutoClose
    private final Loops loops = new Loops(Medium.TCP);

    /** One test looks up a name that does not exist. */
    @BeforeAll
    static void noNameServerIsAsked() {
        assertThat(System.getProperty("jdk.net.hosts.file"))
                .as("-Djdk.net.hosts.file")
                .isNotNull();
    }

    private List<BootstrapComboFactory<Bootstrap, Bootstrap>> pairs(SocketProtocolFamily family) {
        return List.of(new BootstrapComboFactory<>() {
            @Override
            public Bootstrap newServerInstance() {
                return on(loops.workers);
            }

            @Override
            public Bootstrap newClientInstance() {
                return on(loops.clients);
            }

            private Bootstrap on(EventLoopGroup group) {
                return new Bootstrap().group(group).channelFactory(() -> new NioDatagramChannel(family));
            }
        });
    }

    @Nested
    class Unicast extends DatagramUnicastInetTest {
        @Override
        protected List<BootstrapComboFactory<Bootstrap, Bootstrap>> newFactories() {
            return pairs(socketInternetProtocalFamily());
        }
    }

    @Nested
    class UnicastIpv6 extends DatagramUnicastIPv6Test {
        @Override
        protected List<BootstrapComboFactory<Bootstrap, Bootstrap>> newFactories() {
            return pairs(socketInternetProtocalFamily());
        }
    }

    @Nested
    class ConnectNotExists extends DatagramConnectNotExistsTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return List.of(() -> new Bootstrap().group(loops.clients).channel(NioDatagramChannel.class));
        }
    }

    @Nested
    class ConnectedWriteException extends DatagramConnectedWriteExceptionTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return List.of(() -> new Bootstrap().group(loops.clients).channel(NioDatagramChannel.class));
        }
    }
}
