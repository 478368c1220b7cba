package dev.hawser.etcd;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test an etcd of its own, and closes the nodes that the test opened. */
abstract class Cluster {
    static final Duration PATIENCE = Duration.ofSeconds(60);

    /** For tests in which no lease is to run out, so that whatever they see was not brought about by time. */
    static final Duration LONG = Duration.ofMinutes(10);

    static final Duration SHORT = Duration.ofSeconds(4);

    /** A node that has joined, and all that it was told. */
    record Seat(Node node, Membership membership, List<Membership.Event> events) {
        <E> List<E> events(Class<E> kind) {
            return events.stream().filter(kind::isInstance).map(kind::cast).toList();
        }

        <E> E awaitEvent(Class<E> kind, int number) throws Exception {
            await(kind.getSimpleName() + " number " + number, () -> events(kind).size() >= number);
            return events(kind).get(number - 1);
        }

        Member awaitMember(String name) throws Exception {
            await("the member " + name, () -> membership.member(name).isPresent());
            return membership.member(name).orElseThrow();
        }
    }

    final List<EtcdServer> servers = new ArrayList<>();
    EtcdServer etcd;
    private final List<Node> nodes = new ArrayList<>();

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long startNs = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - startNs > PATIENCE.toNanos()) {
                throw new AssertionError("Waited " + PATIENCE.toSeconds() + " s for " + what);
            }
            Thread.sleep(20);
        }
    }

    static Node openNode() throws HawserException {
        return Node.open(
                Options.builder().set(Option.TRANSPORT, TransportMode.TCP).build());
    }

    static String memberValue(long incarnation) {
        return "hawser-member 1\nincarnation %016x\n".formatted(incarnation);
    }

    @BeforeEach
    void startEtcd(@TempDir Path folder) throws Exception {
        etcd = new EtcdServer(folder);
        servers.add(etcd);
        etcd.start();
    }

    @AfterEach
    void closeAll() throws Exception {
        try {
            nodes.forEach(Node::close);
        } finally {
            for (EtcdServer server : servers) {
                server.kill();
            }
        }
    }

    Node node() throws HawserException {
        nodes.add(openNode());
        return nodes.getLast();
    }

    Seat join(String name, Duration timeToLive) throws Exception {
        return join(name, timeToLive, etcd.port, _ -> {});
    }

    Seat join(String name, Duration timeToLive, int port, Consumer<Membership.Builder> adjust) throws Exception {
        return join(name, timeToLive, adjust, EtcdServer.url(port));
    }

    Seat join(String name, Duration timeToLive, Consumer<Membership.Builder> adjust, String... urls) throws Exception {
        Node node = node();
        List<Membership.Event> events = new CopyOnWriteArrayList<>();
        Membership.Builder builder =
                Membership.builder(node, name, urls).timeToLive(timeToLive).onEvent(events::add);
        adjust.accept(builder);
        return new Seat(node, builder.join(PATIENCE), events);
    }
}
