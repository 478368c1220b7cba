package dev.hawser.examples.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Node;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;

class HelloServerTest {
    @Test
    void oneAddressServesBothKindsOfClient() throws Exception {
        try (HelloServer server = new HelloServer();
                Node node = Node.open()) {
            InetSocketAddress address = server.listen(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
            assertThat(get(SocketChannel.open(address)))
                    .startsWith("HTTP/1.1 200")
                    .contains("plain TCP");
            assertThat(get(node.connect("127.0.0.1:" + address.getPort()).asChannel()))
                    .contains("Hello over")
                    .doesNotContain("plain TCP");
        }
    }

    private static String get(ByteChannel channel) throws IOException {
        try (channel) {
            channel.write(StandardCharsets.US_ASCII.encode("GET / HTTP/1.1\r\nConnection: close\r\n\r\n"));
            return new String(Channels.newInputStream(channel).readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
