package dev.hawser.spark;

import com.codahale.metrics.MetricRegistry;
import dev.hawser.Counter;
import dev.hawser.Node;
import java.util.Map;
import org.apache.spark.metrics.source.Source;

/** An executor's source {@code hawser} in Spark's metrics. */
final class ShuffleMetrics implements Source {
    private static final Map<String, Counter> COUNTERS = Map.of(
            "rdmaBytesReceived",
            Counter.RDMA_BYTES_RECEIVED,
            "rdmaBytesSent",
            Counter.RDMA_BYTES_SENT,
            "shmBytesReceived",
            Counter.SHM_BYTES_RECEIVED,
            "shmBytesSent",
            Counter.SHM_BYTES_SENT,
            "tcpBytesReceived",
            Counter.TCP_BYTES_RECEIVED,
            "tcpBytesSent",
            Counter.TCP_BYTES_SENT,
            "fallbacks",
            Counter.FALLBACKS,
            "failovers",
            Counter.FAILOVERS,
            "handshakeErrors",
            Counter.HANDSHAKE_ERRORS);

    private final MetricRegistry registry = new MetricRegistry();

    final com.codahale.metrics.Counter blocksFetched = registry.counter("blocksFetched");
    final com.codahale.metrics.Counter blocksLeftToSpark = registry.counter("blocksLeftToSpark");

    ShuffleMetrics(Node node) {
        COUNTERS.forEach((name, counter) -> registry.registerGauge(name, () -> node.count(counter)));
        registry.registerGauge(
                "connections", () -> node.count(Counter.CONNECTIONS_OPENED) - node.count(Counter.CONNECTIONS_CLOSED));
        registry.registerGauge("memoryInUse", node::memoryInUse);
    }

    @Override
    public String sourceName() {
        return "hawser";
    }

    @Override
    public MetricRegistry metricRegistry() {
        return registry;
    }
}
