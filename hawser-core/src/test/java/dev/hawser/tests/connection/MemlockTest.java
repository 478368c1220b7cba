package dev.hawser.tests.connection;

import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Connections that are never given up, in a process that has no privileges and the common memlock limit of 8 MiB. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.DIRECT)
class MemlockTest {
    /** The figure that the manual gives. Both ends are in the one process here, so they count twice. */
    private static final int CONNECTION_ENDS = 260;

    @Test
    void eightMebibytesHoldTheStatedConnectionsAndTheNextErrorNamesTheLimit() {
        Baseline baseline = new Baseline(RDMA);
        String report = runUnprivileged(Fill.class, "");
        assertThat(report).contains("memlock limit of 8 MiB", "ulimit -l", "all carried data");
        assertThat(Integer.parseInt(report.lines()
                        .filter(line -> line.matches("[0-9]+"))
                        .findFirst()
                        .orElseThrow()))
                .isGreaterThanOrEqualTo(CONNECTION_ENDS);
        IO.println(report);
        baseline.assertRestored();
    }

    static String runUnprivileged(Class<?> program, String arguments) {
        return Rig.shell(
                "ulimit -l 8192 -n 16384; setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all --bounding-set -all "
                        + "java --enable-native-access=ALL-UNNAMED %s -cp '%s' %s %s"
                                .formatted(
                                        Rig.BRIEF_JVM,
                                        readableClassPath(),
                                        program.getName().replace("$", "\\$"),
                                        arguments),
                Duration.ofMinutes(5));
    }

    /** The checkout may lie in a home folder that other users cannot read. */
    private static String readableClassPath() {
        Rig.shell("chmod a+rw /dev/infiniband/*; cp -rT '%s' /tmp/memlock; chmod -R a+rX /tmp/memlock"
                .formatted(Fill.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .getPath()));
        return "/tmp/memlock";
    }

    static final class Fill {
        private Fill() {}

        static void main() throws Exception {
            if (System.getenv("RDMA_GUEST") == null) {
                throw new IllegalStateException("this dials an address that exists only in the guest");
            }
            try (Node node = Node.open(Options.builder()
                    .set("transport", "rdma")
                    .set("failover", "false")
                    .set("setup", System.getenv().getOrDefault("HAWSER_TEST_SETUP", "auto"))
                    .set("handshake-timeout", "60s")
                    .set("upgrade-timeout", "30s")
                    .build())) {
                Listener listener = node.listen("10.77.0.1:0");
                listener.onAccept(connection -> connection.onMessage(message -> message.reply(message.segment())));
                List<Connection> connections = new ArrayList<>();
                try {
                    while (connections.size() < 1000) {
                        connections.add(
                                node.connect("10.77.0.1:" + listener.address().getPort()));
                    }
                } catch (HawserException.RdmaUnavailable e) {
                    IO.println(2 * connections.size() + "\n" + e.getMessage());
                }
                byte[] payload = new byte[20_000];
                new SplittableRandom(1).nextBytes(payload);
                boolean same = true;
                for (Connection connection : connections) {
                    same &= Arrays.equals(
                            connection.call(payload, Duration.ofSeconds(30)).toByteArray(), payload);
                }
                IO.println(same ? "all carried data" : "data was damaged");
            }
        }
    }
}
