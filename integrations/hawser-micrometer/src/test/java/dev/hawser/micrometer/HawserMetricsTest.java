package dev.hawser.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.core.instrument.simple.SimpleConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class HawserMetricsTest {
    private final MockClock clock = new MockClock();
    private final SimpleMeterRegistry registry = new SimpleMeterRegistry(SimpleConfig.DEFAULT, clock);

    @Test
    void metersFollowAConnectionThroughAFailoverAndItsClose() throws Exception {
        try (TestNetwork network = TestNetwork.create()) {
            TestHost far = network.rdmaHost("far");
            try (Node server = far.openNode();
                    Node client = network.rdmaHost("near").openNode()) {
                HawserMetrics.of(client, "node", "near").bindTo(registry);
                int meters = registry.getMeters().size();
                System.gc();
                server.listen(":7471").onAccept(c -> c.onMessage(m -> m.reply(m.segment())));
                Connection connection = client.connect("far:7471");
                connection.call(new byte[1000], Duration.ofSeconds(30)).close();
                assertThat(count("bytes", "transport", "rdma", "direction", "received", "node", "near"))
                        .isGreaterThan(1000);
                assertThat(open("queue-pair")).isOne();
                assertThat(registry.get("hawser.pinned").gauge().value()).isPositive();

                far.portDown();
                connection.call(new byte[1000], Duration.ofSeconds(30)).close();
                connection.close();
                assertThatThrownBy(() -> client.connect("far:1")).isInstanceOf(HawserException.Refused.class);
                assertThat(count("failovers")).isOne();
                assertThat(count("handshake.errors")).isOne();
                assertThat(count("messages", "direction", "sent")).isEqualTo(2);
                assertThat(registry.get("hawser.close").functionTimer().count()).isOne();
                assertThat(registry.get("hawser.close").functionTimer().totalTime(TimeUnit.NANOSECONDS))
                        .isPositive();
                assertThat(open("connection")).isZero();
                assertThat(registry.getMeters()).hasSize(meters);
            }
        }
    }

    private double count(String name, String... tags) {
        return registry.get("hawser." + name).tags(tags).functionCounter().count();
    }

    private double open(String kind) {
        clock.addSeconds(1);
        return registry.get("hawser.resources").tag("kind", kind).gauge().value();
    }
}
