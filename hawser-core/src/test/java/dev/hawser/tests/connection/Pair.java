package dev.hawser.tests.connection;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.Stream;
import dev.hawser.Transport;
import dev.hawser.internal.text.Addresses;
import dev.hawser.tests.support.Medium;
import java.time.Duration;

/** Two nodes and a connection between them. Closing it checks which transport was used, and that nothing is left. */
final class Pair implements AutoCloseable {
    static final Duration PATIENCE = Duration.ofSeconds(60);

    final Node serverNode;
    final Node clientNode;
    final Listener listener;
    final Connection client;
    final Connection server;
    private final Medium medium;

    Pair(Medium medium) throws Exception {
        this(medium, medium.options().build());
    }

    Pair(Medium medium, Options options) throws Exception {
        this(medium, options, options);
    }

    Pair(Medium medium, Options clientOptions, Options serverOptions) throws Exception {
        this.medium = medium;
        serverNode = Node.open(serverOptions);
        clientNode = Node.open(clientOptions);
        try {
            listener = serverNode.listen(medium.host() + ":0");
            client = clientNode.connect(address(listener));
            server = listener.accept(PATIENCE);
        } catch (Exception e) {
            clientNode.close();
            serverNode.close();
            throw e;
        }
    }

    static String address(Listener listener) {
        return Addresses.format(listener.address());
    }

    static byte[] next(Stream from) throws Exception {
        try (Message message = from.receive(PATIENCE)) {
            return message.toByteArray();
        }
    }

    static void exchange(Stream a, Stream b) throws Exception {
        a.send(bytes(100, 1));
        assertThat(next(b)).isEqualTo(bytes(100, 1));
        b.send(bytes(100, 2));
        assertThat(next(a)).isEqualTo(bytes(100, 2));
    }

    /** Closes both nodes with no check of the transport, for a test that changes it. */
    void closeNodes() {
        client.abort();
        clientNode.close();
        serverNode.close();
        assertThat(clientNode.resources()).isEmpty();
        assertThat(serverNode.resources()).isEmpty();
    }

    @Override
    public void close() {
        Transport carried = client.transport();
        closeNodes();
        assertThat(carried.kind()).as("%s", carried).isEqualTo(medium.kind());
        medium.assertCarried(client);
    }
}
