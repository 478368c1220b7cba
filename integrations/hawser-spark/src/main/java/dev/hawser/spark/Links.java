package dev.hawser.spark;

import dev.hawser.Connection;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.Transport;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor's links to the others. Each is dialled when it is first needed, and closed when it has long been idle. Thread-safe. */
final class Links implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Links.class);

    // After an attempt that failed.
    private static final Duration REDIAL = Duration.ofSeconds(30);
    private static final Duration FORGET = Duration.ofMinutes(10);

    /** @param afterFailure then no fetch waits for it, since a port that drops packets would hold up each for the whole timeout */
    private record Attempt(CompletableFuture<Link> link, long startNs, boolean afterFailure) {
        boolean isOlderThan(Duration age) {
            return System.nanoTime() - startNs > age.toNanos();
        }
    }

    private final Node node;
    private final Options dialling;
    private final Ports ports;
    private final Duration patience;
    private final boolean demanded;
    private final Map<String, Attempt> attempts = new ConcurrentHashMap<>();
    private final Set<Transport.Kind> logged = ConcurrentHashMap.newKeySet();
    private final Thread reviewer;

    /**
     * @param patience how long a link may be without an answer, or without work; as in Spark, zero is for ever
     * @param demanded whether Spark's own transport may not stand in for a link that fails
     */
    Links(Node node, Options dialling, Ports ports, Duration patience, boolean demanded) {
        this.node = node;
        this.dialling = dialling;
        this.ports = ports;
        this.patience = patience.isPositive() ? patience : Duration.ofDays(36_500);
        this.demanded = demanded;
        reviewer = Thread.ofPlatform().name("hawser-shuffle-links").daemon().unstarted(this::review);
        reviewer.start();
    }

    boolean areDemanded() {
        return demanded;
    }

    /** Asks the driver whether that executor still runs Hawser. If the driver does not answer, it may. */
    boolean mayReach(String executor) {
        ports.doubt(executor);
        try {
            return ports.of(executor).isPresent();
        } catch (IOException _) {
            return true;
        }
    }

    /** Waits for a link, within the handshake's timeout. Returns null if that executor has ended, or does not run Hawser. */
    @Nullable
    Link to(String host, String executor) throws IOException, InterruptedException {
        OptionalInt port = ports.of(executor);
        if (port.isEmpty()) {
            return null;
        }
        InetSocketAddress address = InetSocketAddress.createUnresolved(host, port.getAsInt());
        Attempt attempt =
                Objects.requireNonNull(attempts.compute(executor, (_, last) -> renewed(last, address, executor)));
        if (attempt.afterFailure && !attempt.link.isDone()) {
            throw new IOException("executor " + executor + " could not be reached a moment ago");
        }
        try {
            return attempt.link.get();
        } catch (ExecutionException e) {
            throw new IOException("cannot connect to executor " + executor + ": " + e.getCause(), e.getCause());
        }
    }

    private Attempt renewed(@Nullable Attempt last, InetSocketAddress address, String executor) {
        if (last == null) {
            return dial(address, executor, false);
        }
        return switch (last.link.state()) {
            case RUNNING -> last;
            case SUCCESS -> last.link.resultNow().use() ? last : dial(address, executor, false);
            case FAILED, CANCELLED -> demanded || last.isOlderThan(REDIAL) ? dial(address, executor, !demanded) : last;
        };
    }

    private Attempt dial(InetSocketAddress address, String executor, boolean afterFailure) {
        CompletableFuture<Link> link = node.connectAsync(address, dialling)
                .thenApply(connection -> linkTo(executor, connection))
                .whenComplete((_, error) -> {
                    if (error != null) {
                        ports.doubt(executor);
                        LOG.warn("Hawser cannot reach executor {} at {}: {}", executor, address, error.getMessage());
                    }
                });
        return new Attempt(link, System.nanoTime(), afterFailure);
    }

    private Link linkTo(String executor, Connection connection) {
        if (!connection.peerName().equals(executor)) {
            connection.abort();
            throw new IllegalStateException("another executor has its port now");
        }
        Transport transport = connection.transport();
        if (logged.add(transport.kind())) {
            LOG.info("Hawser fetches shuffle blocks over {}", transport);
        }
        return new Link(connection, patience);
    }

    private void review() {
        try {
            while (true) {
                Thread.sleep(Math.clamp(patience.toMillis() / 8, 10, 15_000));
                attempts.values().removeIf(attempt -> switch (attempt.link.state()) {
                    case RUNNING -> false;
                    case SUCCESS -> !attempt.link.resultNow().review();
                    case FAILED, CANCELLED -> attempt.isOlderThan(FORGET);
                });
            }
        } catch (InterruptedException _) {
            // Closed.
        }
    }

    /** The connections end with the node. */
    @Override
    public void close() {
        reviewer.interrupt();
    }
}
