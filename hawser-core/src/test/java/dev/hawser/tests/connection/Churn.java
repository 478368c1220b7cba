package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.WaitMode;
import dev.hawser.internal.text.Units;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * A replication cluster's day: some links stay up, while others are created and deleted, many of them mid-connect and
 * always on the lowest free port. Each link is two connections that share a listener.
 */
final class Churn {
    record Result(int deleted, int midConnect, long slowestDeleteNs) {}

    private static final int FIRST_PORT = 7100;
    private static final long DELETE_LIMIT_NS = 2_000_000_000;

    private final Sites sites;
    private final Node east;
    private final Node west;
    private final List<String> failedBinds = new CopyOnWriteArrayList<>();

    private Churn(Sites sites, Node east, Node west) {
        this.sites = sites;
        this.east = east;
        this.west = west;
    }

    /** Takes the number of links that stay, and the number that come and go. */
    static void main(String[] arguments) throws Exception {
        Result result = run(Medium.RDMA, Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1]));
        IO.println(
                "%s links stayed up; %d were deleted, %d of them mid-connect; no bind failed; the slowest delete took %s"
                        .formatted(
                                arguments[0],
                                result.deleted(),
                                result.midConnect(),
                                Units.time(result.slowestDeleteNs())));
        IO.println("rdma res show cm_id: [" + Rig.shell("rdma res show cm_id") + "]");
        assertThat(result.slowestDeleteNs()).isLessThan(DELETE_LIMIT_NS);
    }

    static Result run(Medium medium, int standing, int passing) throws Exception {
        Baseline baseline = new Baseline(medium);
        Options options = medium.options()
                .set(Option.IDLE_TRIM, Duration.ofSeconds(1))
                .set(Option.WAIT, WaitMode.SLEEP)
                .build();
        Result result;
        try (Node east = Node.open(options);
                Node west = Node.open(options)) {
            Churn churn = new Churn(Sites.of(medium), east, west);
            List<List<Connection>> connections = new ArrayList<>();
            for (int i = 0; i < standing; i++) {
                connections.add(exchange(churn.create("r" + i, FIRST_PORT + i)));
            }
            result = churn.comeAndGo(medium, passing, FIRST_PORT + standing);
            for (List<Connection> link : connections) {
                exchangeOn(link);
                link.forEach(medium::assertCarried);
            }
            assertThat(churn.failedBinds).isEmpty();
            assertThat(Ledger.kinds(east).stream().filter("listening-socket"::equals))
                    .hasSize(standing);
        }
        baseline.assertRestored();
        return result;
    }

    private Result comeAndGo(Medium medium, int links, int port) throws Exception {
        Random random = new Random(1);
        long slowestNs = 0;
        long connectNs = 0;
        int midConnect = 0;
        for (int i = 0; i < links; i++) {
            long startNs = System.nanoTime();
            List<Peer> peers = create("t" + i, port);
            // One in four comes up, which also tells how long that takes here. The rest go at some point before that.
            if (i % 4 == 0) {
                exchange(peers).forEach(medium::assertCarried);
                connectNs = Math.min(System.nanoTime() - startNs, 100_000_000);
            } else {
                LockSupport.parkNanos(random.nextLong(connectNs));
            }
            midConnect += peers.stream().allMatch(peer -> peer.connection().isPresent()) ? 0 : 1;
            Collections.shuffle(peers, random);
            for (Peer peer : peers) {
                long closeNs = System.nanoTime();
                peer.close();
                slowestNs = Math.max(slowestNs, System.nanoTime() - closeNs);
            }
        }
        return new Result(links, midConnect, slowestNs);
    }

    /** Returns the east and west ends of one connection, then of the other. */
    private List<Peer> create(String name, int port) throws HawserException {
        List<Peer> peers = new ArrayList<>();
        for (String part : List.of("/data", "/control")) {
            peers.add(east.peer(name + part, sites.routes(true, port), this::onEvent));
            peers.add(west.peer(name + part, sites.routes(false, port), this::onEvent));
        }
        return peers;
    }

    private void onEvent(Peer.Event event) {
        if (event instanceof Peer.Retrying retrying
                && retrying.cause().getMessage().contains("could not listen")) {
            failedBinds.add(retrying.cause().getMessage());
        }
    }

    private static List<Connection> exchange(List<Peer> peers) throws Exception {
        List<Connection> ends = new ArrayList<>();
        for (Peer peer : peers) {
            ends.add(peer.awaitConnection(Pair.PATIENCE));
        }
        exchangeOn(ends);
        return ends;
    }

    private static void exchangeOn(List<Connection> ends) throws Exception {
        Pair.exchange(ends.get(0), ends.get(1));
        Pair.exchange(ends.get(2), ends.get(3));
    }
}
