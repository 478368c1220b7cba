package dev.hawser.tests.netty;

import dev.hawser.netty.PlainTcp;
import dev.hawser.tests.support.Medium;
import io.netty.bootstrap.Bootstrap;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.SocketChannelEOFTest;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class TcpNettySuiteTest extends NettySuite {
    TcpNettySuiteTest() {
        super(Medium.TCP);
    }

    /** Its peer is always an ordinary socket, so a device would add nothing. */
    @Nested
    class ChannelEOF extends SocketChannelEOFTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return clients(PlainTcp.ALWAYS);
        }
    }
}
