package dev.hawser.bench.agent;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Resource;
import dev.hawser.internal.text.Addresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Hawser, with its default safety: credits, failover, heartbeats and the ledger. */
final class HawserLibrary implements Library {
    private static final int IDLE_CONNECTIONS = 1000;

    private final Options options;
    private final Node node;
    private final List<HawserTalk> talks = new ArrayList<>();
    private @Nullable HawserTransfers transfers;
    private boolean hasHadCrowd;
    private String server = "";
    private Options dialling = Options.defaults();

    HawserLibrary(Options options) throws HawserException {
        this.options = options;
        this.node = Node.open(options);
    }

    @Override
    public int serve(InetAddress local) throws HawserException {
        Listener listener = node.listen(Addresses.format(new InetSocketAddress(local, 0)));
        listener.onAccept(connection -> connection.onMessage(new HawserServer(node, connection)));
        return listener.address().getPort();
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress to) throws Exception {
        server = Addresses.format(to);
        dialling = Options.builder().set(Option.FROM, from.getHostAddress()).build();
        var _ = talk(0);
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        Connection first = talk(0).connection;
        Outcome outcome = switch (test) {
            case "latency", "stream" -> Outcome.await(talk(0).start(test.equals("stream"), size, nanos), nanos);
            case "read", "write" -> transfers().run(test.equals("write"), size, nanos);
            case "rendezvous" -> HawserLoans.run(node, first, size, nanos);
            case "call" -> new HawserCalls(first, size, nanos).onLoop();
            case "platform" -> new HawserCalls(first, size, nanos).blocking(Thread.ofPlatform());
            case "virtual" -> new HawserCalls(first, size, nanos).blocking(Thread.ofVirtual());
            case "callers" -> Callers.run(nanos, () -> new HawserCalls(first, size, 0)::callAndWait);
            case "tail" -> new HawserCalls(first, size, nanos).underLoad();
            case "connect" ->
                Outcome.repeating(nanos, () -> {
                    try (Connection brief = node.connect(server, dialling)) {
                        new HawserCalls(brief, size, 0).callAndWait();
                    }
                });
            case "beside-bulk" -> besideBulk(size, nanos);
            case "four-streams" -> fourStreams(size, nanos);
            case "among-idle", "after-idle" -> withIdle(test.equals("among-idle"), size, nanos);
            case "crowd" -> crowd(size);
            case "idle" -> idle();
            default -> throw new IllegalArgumentException("Hawser has no test " + test);
        };
        checkTransport(options, node::count);
        return outcome;
    }

    static void checkTransport(Options options, ToLongFunction<Counter> counters) {
        long tcp = counters.applyAsLong(Counter.TCP_BYTES_SENT) + counters.applyAsLong(Counter.TCP_BYTES_RECEIVED);
        long rdma = counters.applyAsLong(Counter.RDMA_BYTES_SENT);
        long shm = counters.applyAsLong(Counter.SHM_BYTES_SENT);
        long astray = switch (options.get(Option.TRANSPORT)) {
            case TCP -> rdma + shm;
            case SHM -> rdma + tcp;
            case AUTO, RDMA -> tcp + shm + counters.applyAsLong(Counter.REMOTE_BYTES_COPIED);
        };
        if (astray > 0) {
            throw new IllegalStateException(astray + " bytes took another way than was to be measured");
        }
    }

    private HawserTalk talk(int index) throws HawserException, InterruptedException {
        while (talks.size() <= index) {
            Connection connection = node.connect(server, dialling);
            var _ = connection
                    .closed()
                    .whenComplete((_, cause) -> Agent.die(new IOException("a connection ended", cause)));
            talks.add(new HawserTalk(connection));
        }
        return talks.get(index);
    }

    private HawserTransfers transfers() throws HawserException, InterruptedException {
        if (transfers == null) {
            transfers = new HawserTransfers(node, talk(0).connection);
        }
        return transfers;
    }

    private Outcome besideBulk(int size, long nanos) throws Exception {
        CompletableFuture<Outcome> bulk = talk(1).start(true, MAX_SIZE, nanos + nanos / 8);
        Outcome small = Outcome.await(talk(0).start(false, size, nanos), nanos);
        return small.with("bulk_mib_per_second", Outcome.await(bulk, nanos).perSecond());
    }

    private Outcome fourStreams(int size, long nanos) throws Exception {
        var _ = talk(3);
        long startNs = System.nanoTime();
        long messages = 0;
        for (CompletableFuture<Outcome> each :
                talks.stream().map(talk -> talk.start(true, size, nanos)).toList()) {
            messages += Outcome.await(each, nanos).operations();
        }
        return new Outcome(messages, System.nanoTime() - startNs);
    }

    /** Both contenders first open and close a crowd, since that changes how the JIT compiles the round trip. */
    private Outcome withIdle(boolean kept, int size, long nanos) throws Exception {
        if (!hasHadCrowd) {
            hasHadCrowd = true;
            for (Connection brief : connect(IDLE_CONNECTIONS)) {
                brief.close();
            }
            var _ = connect(kept ? IDLE_CONNECTIONS : 0);
        }
        return run("latency", size, nanos);
    }

    private List<Connection> connect(int count) throws HawserException, InterruptedException {
        List<Connection> connections = new ArrayList<>();
        while (connections.size() < count) {
            connections.add(node.connect(server, dialling));
        }
        return connections;
    }

    /** Opens idle connections, and closes them. */
    private Outcome crowd(int count) throws Exception {
        long before = footprint();
        long startNs = System.nanoTime();
        List<Connection> idle = connect(count);
        Outcome opened = new Outcome(count, System.nanoTime() - startNs);
        long bytes = footprint() - before;
        startNs = System.nanoTime();
        for (Connection connection : idle) {
            connection.close();
        }
        return opened.with("close_us", (System.nanoTime() - startNs) / 1e3 / count)
                .with("held_mib", bytes / (double) (1 << 20));
    }

    /** Counts how often the loops wake during four heartbeats, once the pools have settled. */
    private Outcome idle() throws IOException, InterruptedException {
        Duration heartbeat = options.get(Option.HEARTBEAT);
        Thread.sleep(heartbeat);
        long before = Agent.loopWakeUps();
        Thread.sleep(heartbeat.multipliedBy(4));
        return new Outcome(Agent.loopWakeUps() - before, 4 * heartbeat.toNanos());
    }

    /** Returns the live heap, the pinned memory and the shared memory of both ends, once the pools have given back what is idle. */
    private long footprint() throws IOException, InterruptedException {
        Thread.sleep(options.get(Option.IDLE_TRIM).multipliedBy(3));
        long pinned = node.resources().getFirst().flatten().stream()
                .mapToLong(Resource::pinnedBytes)
                .sum();
        long shared = 0;
        for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
            if (line.contains("memfd:hawser")) {
                String[] range = line.split("[- ]", 3);
                shared += Long.parseLong(range[1], 16) - Long.parseLong(range[0], 16);
            }
        }
        System.gc();
        return pinned
                + shared
                + Runtime.getRuntime().totalMemory()
                - Runtime.getRuntime().freeMemory();
    }
}
