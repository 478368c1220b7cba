package dev.hawser.tests.fuzz;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Secret;
import dev.hawser.Stream;
import dev.hawser.Transfer;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/**
 * A real node in a simulation of its own, for one input. The simulation fails if the node logs an internal error or
 * breaks a device's rule, and {@link #finish} if it keeps anything.
 */
final class Subject implements AutoCloseable {
    static final int PORT = 7471;
    static final String FOLDER = "/run/hawser";

    // Small limits, so that short inputs reach them.
    static final int WINDOW = 2048;
    static final int MAX_MESSAGE = 8192;
    static final int MEMORY_LIMIT = 64 * 1024;

    /** Far more than the ticks of a rest take, and far fewer than a loop that never sleeps. */
    private static final int TURNS_AT_REST = 2000;

    private static final int ECHOING = 2;

    private static final Options OPTIONS = Options.builder()
            .set(Option.WINDOW, WINDOW)
            .set(Option.MAX_MESSAGE_SIZE, MAX_MESSAGE)
            .set(Option.MEMORY_LIMIT, (long) MEMORY_LIMIT)
            .set("send-queue", "4k")
            .set("streams", "4")
            .set("receive-depth", "8")
            .build();

    final Simulation sim = new Simulation(1);
    final Host host = sim.host("subject", Profile.MLX5);
    final Host peerHost = sim.host("peer", Profile.MLX5);

    private final SimNode node;
    private final Map<Kind, Integer> whenNew;
    private final List<CompletableFuture<?>> pending = new ArrayList<>();
    private Listener listener;
    private Connection latest;

    Subject(boolean secret) throws HawserException {
        this(
                secret
                        ? OPTIONS.toBuilder()
                                .set(Option.SECRET, Secret.of(new byte[16]))
                                .build()
                        : OPTIONS);
    }

    private Subject(Options options) throws HawserException {
        node = SimNode.open(host.newProcess(), options);
        whenNew = Map.copyOf(node.process().counts());
    }

    /** Returns a subject whose send queue takes a large message at once. */
    static Subject roomy() throws HawserException {
        return new Subject(OPTIONS.toBuilder()
                .set("memory-limit", "8 MiB")
                .set("send-queue", "1 MiB")
                .build());
    }

    /** Returns a subject on the peer's host, with room for two shared slabs. */
    static Subject sharingMemory() throws HawserException {
        Subject subject = new Subject(OPTIONS.toBuilder()
                .set(Option.SHM_FOLDER, FOLDER)
                .set(Option.SHM_OTHER_USERS, true)
                .set("memory-limit", "2 MiB")
                .build());
        subject.host.machine().shareFoldersWith(subject.peerHost.machine());
        return subject;
    }

    void listen() throws HawserException {
        listener = node.node().listen(":" + PORT);
        listener.onAccept(this::use);
    }

    void dial() {
        pending.add(node.node().connectAsync("peer:" + PORT).thenAccept(this::use));
    }

    /** Lets everything that is under way arrive. */
    void pause() {
        sim.runFor(Duration.ofMillis(1));
    }

    /** Lets enough time pass for a recall, and checks that the node sleeps meanwhile. */
    void rest() {
        long before = node.turns();
        sim.runFor(Duration.ofMillis(2500));
        if (node.turns() - before > TURNS_AT_REST) {
            throw sim.failure("its loop took " + (node.turns() - before) + " turns while the peer was silent");
        }
    }

    Region allocate(int size) throws HawserException {
        return node.node().allocate(size);
    }

    boolean holds(Kind kind) {
        return node.process().counts().containsKey(kind);
    }

    Connection connection() {
        return latest;
    }

    /** Has the application read a message, or with {@code what} at 1 send one, or above that send it in place. */
    void act(int id, int what, int size) {
        Stream stream = latest.stream(id);
        latest.executor().execute(() -> {
            try {
                if (what == 1) {
                    stream.send(new byte[size]);
                } else if (what > 1) {
                    Region region = node.node().allocate(size + 1L);
                    try {
                        pending.add(stream.sendInPlace(region));
                    } finally {
                        pending.add(region.closeAsync());
                    }
                } else if (id >= ECHOING) {
                    Message message = stream.tryReceive();
                    // Half of them stay open, and so keep their room.
                    if (message != null && size % 2 == 0) {
                        message.close();
                    }
                }
            } catch (HawserException | InterruptedException _) {
                // The connection is ending, or the node is at its limit.
            }
        });
        pause();
    }

    /** Checks, once the peer has gone, that everything ends and is given back. Returns how many messages arrived. */
    long finish() {
        sim.runFor(Duration.ofSeconds(2));
        if (listener != null) {
            pending.add(listener.closeAsync());
        }
        sim.await(
                "back at baseline",
                Duration.ofMinutes(1),
                () -> node.process().counts().equals(whenNew)
                        && node.process().pinned().used() == 0
                        && pending.stream().allMatch(CompletableFuture::isDone));
        long received = node.node().count(Counter.MESSAGES_RECEIVED);
        var _ = node.node().closeAsync();
        sim.await(
                "the node closes",
                Duration.ofSeconds(1),
                () -> node.process().counts().isEmpty());
        return received;
    }

    @Override
    public void close() {
        sim.close();
    }

    /** Makes a call, so that there is something to acknowledge and answer. Two streams echo, and two have no handler. */
    private void use(Connection connection) {
        latest = connection;
        pending.add(connection.closed());
        pending.add(connection.callAsync(new byte[8], Duration.ofHours(1)));
        borrow(connection);
        for (int id = 0; id < ECHOING; id++) {
            try {
                Stream stream = connection.stream(id);
                stream.onMessage(message -> echo(connection, stream, message));
            } catch (IllegalArgumentException _) {
                // The peer's hello allows only one stream.
            }
        }
    }

    /** Has a keep-alive and a read under way, with the key of the samples. */
    private void borrow(Connection connection) {
        pending.add(connection.keepAliveAsync(1, Duration.ofHours(1)));
        try {
            Region into = node.node().allocate(8);
            RemoteKey key = new RemoteKey(new Random(3).nextLong(), 8, Access.READ);
            pending.add(connection.transferAsync(List.of(Transfer.read(key, 0, into)), Duration.ofHours(1)));
            pending.add(into.closeAsync());
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void echo(Connection connection, Stream stream, Message message) throws InterruptedException {
        MemorySegment bytes = message.segment().asSlice(0, Math.min(message.size(), connection.maxMessageSize()));
        try {
            if (message.expectsReply()) {
                message.reply(bytes);
            } else {
                stream.send(bytes);
            }
        } catch (HawserException _) {
            // The connection is ending, which is the peer's right.
        }
    }
}
