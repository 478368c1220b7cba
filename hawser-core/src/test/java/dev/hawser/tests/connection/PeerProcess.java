package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A node in another JVM, to be frozen and killed. It echoes, and dials each address that it reads. */
final class PeerProcess implements AutoCloseable {
    private final Medium medium;
    private final Process process;
    private final String address;

    PeerProcess(Medium medium) throws IOException {
        this.medium = medium;
        this.process = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:CompileThresholdScaling=10",
                        "-XX:+UseSerialGC",
                        "-cp",
                        Rig.childClassPath(),
                        PeerProcess.class.getName(),
                        medium.name())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        this.address = process.inputReader(StandardCharsets.UTF_8).readLine();
    }

    static void main(String[] arguments) throws Exception {
        Medium medium = Medium.valueOf(arguments[0]);
        Consumer<Connection> echo = connection -> {
            connection.onMessage(connection::send);
            var _ = connection.inputEnded().thenRun(connection::shutdownOutput);
        };
        try (Node node = Node.open(medium.options().build());
                Listener listener = node.listen(medium.host() + ":0")) {
            listener.onAccept(echo);
            IO.println(Pair.address(listener));
            for (String line; (line = IO.readln()) != null; ) {
                echo.accept(node.connect(line));
            }
        }
    }

    /** Returns a connection that has carried data: dialled with {@code overrides}, or accepted by {@code listener}. */
    Connection connect(Node node, Listener listener, Options overrides, boolean dial) throws Exception {
        if (!dial) {
            process.getOutputStream().write((Pair.address(listener) + "\n").getBytes(StandardCharsets.UTF_8));
            process.getOutputStream().flush();
        }
        Connection connection = dial ? node.connect(address, overrides) : listener.accept(Pair.PATIENCE);
        connection.send(new byte[] {1});
        assertThat(Pair.next(connection)).containsExactly(1);
        medium.assertCarried(connection);
        return connection;
    }

    /** Returns one connection that was dialled here, and one that was accepted. */
    List<Connection> connectBothWays(Node node, Listener listener, Options overrides) throws Exception {
        return List.of(connect(node, listener, overrides, true), connect(node, listener, overrides, false));
    }

    void freeze() {
        Rig.shell(
                "kill -STOP %1$d; while grep -h '^State' /proc/%1$d/task/*/status | grep -qv stopped; do sleep 0.05; done"
                        .formatted(process.pid()));
    }

    void thaw() {
        Rig.shell("kill -CONT " + process.pid());
    }

    void kill() {
        process.destroyForcibly().onExit().orTimeout(1, TimeUnit.MINUTES).join();
    }

    @Override
    public void close() {
        kill();
    }
}
