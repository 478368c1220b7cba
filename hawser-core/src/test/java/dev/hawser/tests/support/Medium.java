package dev.hawser.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import java.time.Duration;

/** What a test runs over: loopback TCP, or the rig's RDMA device. */
public enum Medium {
    TCP,
    RDMA;

    public String host() {
        return this == TCP ? "127.0.0.1" : Rig.serverAddress();
    }

    /** Handshakes get time for a JVM that is still interpreting, under emulation. */
    public Options.Builder options() {
        Options.Builder options = Options.builder()
                .set(Option.CHECKED, true)
                .set(Option.IDLE_TRIM, Duration.ofMillis(100))
                .set(Option.HANDSHAKE_TIMEOUT, Duration.ofSeconds(60))
                .set(Option.UPGRADE_TIMEOUT, Duration.ofSeconds(30));
        return this == TCP
                ? options.set(Option.TRANSPORT, TransportMode.TCP)
                : options.set(Option.FROM, Rig.clientAddress()).set("setup", Rig.setup());
    }

    /** Asserts that this medium carried all of the connection's data, and the other none. */
    public void assertCarried(Connection connection) {
        long rdma = connection.count(Counter.RDMA_BYTES_SENT) + connection.count(Counter.RDMA_BYTES_RECEIVED);
        long tcp = connection.count(Counter.TCP_BYTES_SENT) + connection.count(Counter.TCP_BYTES_RECEIVED);
        assertThat(connection.transport().rdma())
                .as("%s", connection.transport())
                .isEqualTo(this == RDMA);
        assertThat(this == RDMA ? tcp : rdma).as("bytes on the other transport").isZero();
    }
}
