package dev.hawser.tests.sim;

import dev.hawser.Caller;
import dev.hawser.Client;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Profile;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;

/**
 * A run in which a {@link Client} calls servers by their host names, while they drain and restart. Half of the runs also have faults. Each call must end once and run at most once, and not at all if it is said not to have. Without faults, none of the client's own calls may fail unless it or its server says so.
 */
final class ServiceRun {
    private static final Duration PATIENT = Duration.ofMinutes(5);
    private static final List<Chaos.Fault> FAULTS = List.of(
            Chaos.Fault.BROKEN_QUEUE_PAIRS,
            Chaos.Fault.RDMA_PARTITION,
            Chaos.Fault.TCP_PARTITION,
            Chaos.Fault.RESET_SOCKETS,
            Chaos.Fault.PORT_DOWN,
            Chaos.Fault.PAUSE,
            Chaos.Fault.FREEZE,
            Chaos.Fault.KILL);

    private final Cluster cluster;
    private final RandomGenerator random;
    private final Set<Host> withDevice = new HashSet<>();
    private final List<ServiceCall> calls = new ArrayList<>();
    private final Set<ServiceCall> direct = new HashSet<>();
    private final List<ServiceServer> servers = new ArrayList<>();
    private final int transport;
    private final int largest;
    private final Member caller;
    private final Client client;

    ServiceRun(Cluster cluster) {
        this.cluster = cluster;
        this.random = cluster.world.random();
        this.transport = random.nextInt(3);
        this.largest = random.nextInt(4) == 0 ? 200_000 : 2000;
        this.caller = start("client");
        for (String name : List.of("a", "b", "c").subList(0, random.nextInt(1, 4))) {
            servers.add(new ServiceServer(start(name), calls));
        }
        try {
            this.client = caller.node()
                    .client(List.of("a", "b", "c").subList(0, servers.size()).stream()
                            .map(name -> name + ":" + Member.PORT)
                            .toArray(String[]::new));
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
    }

    void run() {
        Chaos chaos = random.nextBoolean() ? new Chaos(cluster, withDevice, FAULTS) : null;
        for (int moves = 1 << random.nextInt(2, 7); moves > 0; moves--) {
            for (int burst = 1 << random.nextInt(5); burst > 0; burst--) {
                caller.process().runAfter(anyNs(22), this::call);
            }
            int[] events = {random.nextInt(1 << random.nextInt(2, 10))};
            cluster.sim.runUntil(() -> events[0]-- == 0, Duration.ofSeconds(1));
            if (chaos != null && random.nextInt(8) == 0) {
                chaos.strike();
            } else if (random.nextInt(3) == 0) {
                disturb(servers.get(random.nextInt(servers.size())));
            }
            restartServers();
        }
        if (chaos != null) {
            chaos.repair();
        }
        cluster.sim.runFor(Duration.ofMillis(10));
        for (long endNs = cluster.world.nowNs() + PATIENT.toNanos() / 2;
                !allEnded() && cluster.world.nowNs() < endNs; ) {
            restartServers();
            cluster.sim.runUntil(this::allEnded, Duration.ofMillis(500));
        }
        if (!allEnded()) {
            throw cluster.sim.failure("calls hang: "
                    + calls.stream().filter(call -> call.endings == 0).toList());
        }
        boolean alive = caller.isAlive();
        cluster.shutDown();
        for (ServiceCall call : calls) {
            String fault = alive ? call.fault(chaos == null && !direct.contains(call)) : null;
            if (fault != null) {
                throw cluster.sim.failure(call + " " + fault);
            }
        }
        if (alive && caller.node().count(Counter.CALLS_STARTED) != caller.node().count(Counter.CALLS_ENDED)) {
            throw cluster.sim.failure("calls are still counted as in flight");
        }
    }

    private boolean allEnded() {
        return !caller.isAlive() || calls.stream().allMatch(call -> call.endings > 0);
    }

    private Member start(String name) {
        Options.Builder options = Options.builder()
                .set(Option.WINDOW, 1024 << random.nextInt(10))
                .set(Option.SEND_QUEUE, 1024 << random.nextInt(10))
                .set(Option.CLOSE_TIMEOUT, Duration.ofSeconds(30))
                .set(Option.LOOPS, random.nextInt(1, 3));
        Host host = transport == 0
                ? cluster.sim.host(name, random.nextBoolean() ? Profile.MLX5 : Profile.RXE)
                : cluster.sim.host(name);
        if (transport == 0) {
            withDevice.add(host);
        } else if (transport == 1) {
            cluster.colocate(host, options);
        }
        return cluster.start(host, host.newProcess(), options.build());
    }

    private void disturb(ServiceServer server) {
        server.member.process().runAfter(0, () -> {
            switch (random.nextInt(3)) {
                case 0 -> server.drainAConnection();
                case 1 -> server.drainAndListenAgain();
                default -> server.member.close();
            }
        });
    }

    private void restartServers() {
        servers.replaceAll(
                server -> server.member.isClosed() || server.member.process().isDead()
                        ? new ServiceServer(cluster.restart(server.member), calls)
                        : server);
    }

    private void call() {
        if (!caller.isAlive()) {
            return;
        }
        Duration timeout = random.nextInt(4) == 0 ? Duration.ofNanos(anyNs(28)) : PATIENT;
        ServiceCall call = new ServiceCall(
                calls.size(),
                List.of(ServiceCall.Answer.values()).get(random.nextBoolean() ? 0 : random.nextInt(4)),
                random.nextInt(random.nextInt(4) == 0 ? largest : 100),
                random.nextBoolean() ? 0 : anyNs(28),
                cluster.world.nowNs() + timeout.toNanos());
        calls.add(call);
        Caller via = client;
        if (random.nextInt(4) == 0 && !client.connections().isEmpty()) {
            via = client.connections().getFirst();
            direct.add(call);
        }
        CompletableFuture<Message> reply = via.callAsync(call.request, timeout);
        var _ = reply.whenComplete(call::end);
        if (random.nextInt(8) == 0) {
            caller.process().runAfter(anyNs(28), () -> reply.cancel(false));
        }
    }

    private long anyNs(int power) {
        return random.nextLong(1L << random.nextInt(10, power + 1));
    }
}
