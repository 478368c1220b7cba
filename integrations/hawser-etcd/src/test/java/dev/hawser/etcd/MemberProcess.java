package dev.hawser.etcd;

import dev.hawser.Node;
import java.io.IOException;
import java.nio.file.Path;

/** A member in a JVM of its own, to be killed. Otherwise it ends with its standard input. */
final class MemberProcess {
    private MemberProcess() {}

    static Process start(String name, int etcdPort) throws IOException {
        return new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        MemberProcess.class.getName(),
                        name,
                        EtcdServer.url(etcdPort))
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    public static void main(String[] arguments) throws Exception {
        try (Node node = Cluster.openNode();
                var _ = Membership.builder(node, arguments[0], arguments[1])
                        .timeToLive(Cluster.SHORT)
                        .join(Cluster.PATIENCE)) {
            var _ = System.in.read();
        }
    }
}
