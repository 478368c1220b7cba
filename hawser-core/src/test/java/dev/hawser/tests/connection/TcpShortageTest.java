package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Medium;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A JVM runs out of something for a while. Its nodes must serve again afterwards, and close. */
@Tag("slow")
class TcpShortageTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @Test
    void ofDescriptors() {
        assertThat(ChildJvm.run("ulimit -n 256", "", Child.class, "descriptors"))
                .contains("by address: Limit", "pauses: accept")
                .endsWith("recovered");
    }

    @Test
    void ofHeap() {
        assertThat(ChildJvm.run("", "-Xmx24m -XX:+UseSerialGC", Child.class, "heap"))
                .endsWith("recovered");
    }

    static final class Child {
        private static volatile Object[] hoard;

        private Child() {}

        static void main(String[] arguments) throws Exception {
            try (Node server = Node.open(Medium.TCP.options().build());
                    Node client = Node.open(Medium.TCP.options().build())) {
                Listener listener = server.listen("127.0.0.1:0");
                listener.onAccept(connection -> connection.onMessage(message -> message.reply(message)));
                String address = Pair.address(listener);
                // A class in a folder cannot be loaded without a descriptor. Users have jars, which stay open.
                loadEngine();
                client.connect(address).close();
                Connection old = client.connect(address);
                old.call(new byte[1], PATIENCE).close();

                try (SocketChannel knock = SocketChannel.open()) {
                    if (arguments[0].equals("heap")) {
                        withoutHeap(knock, listener, client.connect(address));
                    } else {
                        withoutDescriptors(knock, listener, client);
                        old.call(new byte[1], PATIENCE).close();
                    }
                }

                try (Connection fresh = client.connect(address)) {
                    fresh.call(new byte[1], PATIENCE).close();
                }
                old.abort();
                Baseline.awaitIdle(server);
            }
            IO.println("recovered");
        }

        private static void withoutDescriptors(SocketChannel knock, Listener listener, Node client) throws Exception {
            List<Closeable> files = new ArrayList<>();
            try {
                while (true) {
                    files.add(new FileInputStream("/dev/null"));
                }
            } catch (IOException _) {
                knock.connect(listener.address());
            }
            try {
                client.connect(Pair.address(listener)).close();
            } catch (HawserException e) {
                IO.println("by address: " + e.getClass().getSimpleName());
            }
            Thread.sleep(300);
            for (Closeable file : files) {
                file.close();
            }
        }

        /** The server meets a new client, and the end of an old one, with no heap for either. */
        private static void withoutHeap(SocketChannel knock, Listener listener, Connection leaving) throws Exception {
            Thread.sleep(1);
            byte[][] spare = {new byte[64 << 10]};
            exhaustHeap();
            spare[0] = null;
            try {
                leaving.abort();
                knock.connect(listener.address());
            } catch (OutOfMemoryError _) {
                // The loops have used the spare heap first.
            }
            for (int i = 0; i < 10; i++) {
                exhaustHeap();
                LockSupport.parkNanos(50_000_000);
            }
            hoard = null;
            leaving.abort();
        }

        private static void exhaustHeap() {
            for (int size = 1 << 16; size > 0; ) {
                try {
                    Object[] more = new Object[size];
                    more[0] = hoard;
                    hoard = more;
                } catch (OutOfMemoryError _) {
                    size /= 16;
                }
            }
        }

        private static void loadEngine() throws Exception {
            Path root = Path.of(Node.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            try (Stream<Path> files = Files.walk(root)) {
                for (Path file : files.filter(each -> each.toString().matches("(?!.*-info).*\\.class"))
                        .toList()) {
                    String name = root.relativize(file)
                            .toString()
                            .replace(".class", "")
                            .replace('/', '.');
                    Class.forName(name, false, Node.class.getClassLoader());
                }
            }
        }
    }
}
