package dev.hawser.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import java.time.Duration;
import java.util.EnumSet;
import java.util.function.ToLongFunction;

/** What a test runs over: loopback TCP, shared memory, or the rig's RDMA device. */
public enum Medium {
    TCP,
    RDMA,
    SHM;

    public Transport.Kind kind() {
        return Transport.Kind.valueOf(name());
    }

    public Counter sent() {
        return Counter.valueOf(name() + "_BYTES_SENT");
    }

    public Counter received() {
        return Counter.valueOf(name() + "_BYTES_RECEIVED");
    }

    public String host() {
        return this != RDMA ? "127.0.0.1" : Rig.serverAddress();
    }

    /** Handshakes get time for a JVM that is still interpreting, under emulation. */
    public Options.Builder options() {
        Options.Builder options = Options.builder()
                .set(Option.CHECKED, true)
                .set(Option.IDLE_TRIM, Duration.ofMillis(100))
                .set(Option.HANDSHAKE_TIMEOUT, Duration.ofSeconds(60))
                .set(Option.UPGRADE_TIMEOUT, Duration.ofSeconds(30));
        return switch (this) {
            case SHM -> options;
            case TCP -> options.set(Option.TRANSPORT, TransportMode.TCP);
            case RDMA -> {
                options.set(Option.FROM, Rig.clientAddress()).set("setup", Rig.setup());
                // Two ends with one address would share memory.
                yield Rig.clientAddress().equals(Rig.serverAddress())
                        ? options.set(Option.RDMA_ADDRESS, Rig.serverAddress())
                        : options;
            }
        };
    }

    /** Asserts that this medium carried all of the connection's data, and the others none. */
    public void assertCarried(Connection connection) {
        assertThat(connection.transport().kind())
                .as("%s", connection.transport())
                .isEqualTo(kind());
        assertOthersCarriedNothing(connection::count);
    }

    public void assertOthersCarriedNothing(ToLongFunction<Counter> counters) {
        for (Medium other : EnumSet.complementOf(EnumSet.of(this))) {
            assertThat(counters.applyAsLong(other.sent()) + counters.applyAsLong(other.received()))
                    .as("bytes over %s", other)
                    .isZero();
        }
    }
}
