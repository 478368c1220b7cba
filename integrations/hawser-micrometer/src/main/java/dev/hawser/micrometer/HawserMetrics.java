package dev.hawser.micrometer;

import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Resource;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Binds a node's counters and ledger to a registry. The meters are a fixed set, whatever the peers. They are read on
 * the registry's threads, wait for no loop, and cost the data path nothing. The ledger's gauges are up to 1 s old. It
 * does not own the node, whose counters stay readable after its close; the meters stay until they are removed from the
 * registry. Thread-safe.
 */
public final class HawserMetrics implements MeterBinder {
    private static final List<String> KINDS = List.of(
            "connection",
            "listener",
            "peer",
            "lease",
            "exposure",
            "region",
            "socket",
            "shm-path",
            "queue-pair",
            "cm-id",
            "registration",
            "device",
            "other");

    private final ToLongFunction<Counter> counters;
    private final Supplier<List<Resource>> ledger;
    private final @Nullable Node node;
    private final Tags tags;

    private HawserMetrics(
            ToLongFunction<Counter> counters, Supplier<List<Resource>> ledger, @Nullable Node node, Tags tags) {
        this.node = node;
        this.counters = counters;
        this.ledger = ledger;
        this.tags = tags;
    }

    /** Returns a node's meters. Two nodes in one registry need different tags, given as keys and values in turn. */
    public static HawserMetrics of(Node node, String... tags) {
        return new HawserMetrics(node::count, node::resources, node, Tags.of(tags));
    }

    /**
     * Returns the meters of anything with counters and a ledger, such as the Netty transport's handler factory. Both
     * functions are called on the registry's threads.
     */
    public static HawserMetrics of(ToLongFunction<Counter> counters, Supplier<List<Resource>> ledger, String... tags) {
        return new HawserMetrics(counters, ledger, null, Tags.of(tags));
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        // Meters hold their subject weakly, but their function strongly.
        count(registry, "messages", Counter.MESSAGES_SENT, "direction", "sent");
        count(registry, "messages", Counter.MESSAGES_RECEIVED, "direction", "received");
        count(registry, "bytes", Counter.RDMA_BYTES_SENT, "direction", "sent", "transport", "rdma");
        count(registry, "bytes", Counter.RDMA_BYTES_RECEIVED, "direction", "received", "transport", "rdma");
        count(registry, "bytes", Counter.TCP_BYTES_SENT, "direction", "sent", "transport", "tcp");
        count(registry, "bytes", Counter.TCP_BYTES_RECEIVED, "direction", "received", "transport", "tcp");
        count(registry, "bytes", Counter.SHM_BYTES_SENT, "direction", "sent", "transport", "shm");
        count(registry, "bytes", Counter.SHM_BYTES_RECEIVED, "direction", "received", "transport", "shm");
        count(registry, "remote.bytes", Counter.RDMA_BYTES_READ, "by", "read");
        count(registry, "remote.bytes", Counter.RDMA_BYTES_WRITTEN, "by", "write");
        count(registry, "remote.bytes", Counter.REMOTE_BYTES_COPIED, "by", "copy");
        count(registry, "stalls", Counter.CREDIT_STALLS, "cause", "credit");
        count(registry, "stalls", Counter.WINDOW_STALLS, "cause", "window");
        count(registry, "stalls", Counter.READER_STALLS, "cause", "reader");
        count(registry, "stalls", Counter.MEMORY_STALLS, "cause", "memory");
        count(registry, "connections.opened", Counter.CONNECTIONS_OPENED);
        count(registry, "handshake.errors", Counter.HANDSHAKE_ERRORS);
        count(registry, "fallbacks", Counter.FALLBACKS);
        count(registry, "failovers", Counter.FAILOVERS);
        count(registry, "parkings", Counter.PARKINGS);
        count(registry, "calls.timeouts", Counter.CALL_TIMEOUTS);
        count(registry, "calls.errors", Counter.CALL_ERRORS);
        time(registry, "close", Counter.CONNECTIONS_CLOSED, Counter.CLOSE_NANOS);
        time(registry, "calls", Counter.CALLS_ENDED, Counter.CALL_NANOS);
        Gauge.builder("hawser.calls.active", () -> {
                    long ended = counters.applyAsLong(Counter.CALLS_ENDED);
                    return counters.applyAsLong(Counter.CALLS_STARTED) - ended;
                })
                .tags(tags)
                .register(registry);
        if (node != null) {
            Gauge.builder("hawser.memory.used", node::memoryInUse)
                    .baseUnit("bytes")
                    .tags(tags)
                    .register(registry);
            Gauge.builder("hawser.memory.limit", node::memoryLimit)
                    .baseUnit("bytes")
                    .tags(tags)
                    .register(registry);
        }

        Census census = new Census(registry.config().clock());
        Gauge.builder("hawser.pinned", census::pinnedBytes)
                .baseUnit("bytes")
                .tags(tags)
                .register(registry);
        for (String kind : KINDS) {
            Gauge.builder("hawser.resources", () -> census.count(kind))
                    .tags(tags.and("kind", kind))
                    .register(registry);
        }
    }

    private void time(MeterRegistry registry, String name, Counter count, Counter nanos) {
        FunctionTimer.builder(
                        "hawser." + name,
                        this,
                        _ -> counters.applyAsLong(count),
                        _ -> (double) counters.applyAsLong(nanos),
                        TimeUnit.NANOSECONDS)
                .tags(tags)
                .register(registry);
    }

    private void count(MeterRegistry registry, String name, Counter counter, String... more) {
        FunctionCounter.builder("hawser." + name, this, _ -> (double) counters.applyAsLong(counter))
                .tags(tags.and(more))
                .register(registry);
    }

    /** One walk of the ledger serves all the gauges of a scrape. */
    private final class Census {
        private static final long FRESH_NS = 1_000_000_000;

        private final Clock clock;
        private final Map<String, Long> counts = new HashMap<>();
        private long pinned;
        private long takenNs;

        Census(Clock clock) {
            this.clock = clock;
            this.takenNs = clock.monotonicTime() - FRESH_NS;
        }

        synchronized long count(String kind) {
            refresh();
            return counts.getOrDefault(kind, 0L);
        }

        synchronized long pinnedBytes() {
            refresh();
            return pinned;
        }

        private void refresh() {
            if (clock.monotonicTime() - takenNs >= FRESH_NS) {
                counts.clear();
                pinned = 0;
                ledger.get().forEach(this::add);
                takenNs = clock.monotonicTime();
            }
        }

        private void add(Resource entry) {
            counts.merge(KINDS.contains(entry.kind()) ? entry.kind() : "other", 1L, Long::sum);
            pinned += entry.pinnedBytes();
            entry.children().forEach(this::add);
        }
    }
}
