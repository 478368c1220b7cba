package dev.hawser.bench.agent;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Resource;
import dev.hawser.SendBuffer;
import dev.hawser.Transfer;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.rdma.Profile;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Two nodes in the simulator, with mlx5's limits and the default options, on links with a round trip of 20 µs. A test's name gives each rail's Gbit/s, as in {@code read@400@200}. Times are virtual, and the loops take none but for their calls to the device.
 */
final class SimulatedLibrary implements Library {
    private static final Duration ONE_WAY = Duration.ofNanos(10_000);
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final long WARM_UP_BYTES = 128 << 20;
    private static final long MEASURED_BYTES = 512 << 20;
    private static final int TRANSFERS_AT_ONCE = 16;

    /** One run. */
    private static final class Run {
        final Simulation sim;
        final Node client;
        final Node server;
        final String address;
        final List<Connection> accepted = new ArrayList<>();
        long done;

        Run(Simulation sim, List<Integer> gigabits) throws HawserException {
            this.sim = sim;
            client = open(host("client", gigabits));
            Host serverHost = host("server", gigabits);
            server = open(serverHost);
            Listener listener = server.listen(
                    serverHost.address().getHostAddress() + ":7471",
                    Options.builder().set(Option.MAX_PER_ADDRESS, 16_384).build());
            listener.onAccept(accepted::add);
            address = serverHost.address().getHostAddress() + ":7471";
        }

        Host host(String name, List<Integer> gigabits) {
            Host host = gigabits.size() == 2 ? sim.twoRailHost(name, Profile.MLX5) : sim.host(name, Profile.MLX5);
            for (int rail = 0; rail < gigabits.size(); rail++) {
                host.port(rail).link(gigabits.get(rail), ONE_WAY);
            }
            return host;
        }

        static Node open(Host host) throws HawserException {
            String rails = host.rails() == 1
                    ? ""
                    : host.address(0).getHostAddress() + "," + host.address(1).getHostAddress();
            return SimNode.open(
                            host.newProcess(),
                            Options.builder().set(Option.RDMA_ADDRESS, rails).build())
                    .node();
        }

        Connection connect() {
            int before = accepted.size();
            CompletableFuture<Connection> dialled = client.connectAsync(address);
            sim.await("the connection", PATIENCE, () -> dialled.isDone() && accepted.size() > before);
            if (!dialled.join().transport().rdma()) {
                throw new IllegalStateException(
                        "RDMA was not used: " + dialled.join().transport());
            }
            return dialled.join();
        }

        void stream(Connection connection, int size) {
            accepted.getFirst().onMessage(message -> {
                if (message.getLong(size - Long.BYTES) != done++) {
                    throw new IllegalStateException("a message is out of order");
                }
            });
            long[] sent = {0};
            connection.onWritable(() -> {
                for (SendBuffer out; (out = connection.tryAcquire(size)) != null; out.send(size)) {
                    out.putLong(size - Long.BYTES, sent[0]++);
                }
            });
        }

        void transfer(Connection connection, int size, boolean write) throws HawserException {
            long bytes = (long) size * TRANSFERS_AT_ONCE;
            RemoteKey key = server.grant(Duration.ofHours(1))
                    .expose(accepted.getFirst(), server.allocate(bytes), Access.READ_WRITE)
                    .key();
            Region local = client.allocate(bytes);
            for (long at = 0; at < bytes; at += size) {
                Region part = local.slice(at, size);
                repeat(connection, List.of(write ? Transfer.write(key, at, part) : Transfer.read(key, at, part)));
            }
        }

        void repeat(Connection connection, List<Transfer> transfer) throws HawserException {
            connection.startTransfer(transfer, PATIENCE, failure -> {
                if (failure != null) {
                    throw failure;
                }
                done++;
                repeat(connection, transfer);
            });
        }

        Outcome measure(int size) {
            sim.await("the warm-up", PATIENCE, () -> done * size >= WARM_UP_BYTES);
            long before = done;
            long startNs = sim.world().nowNs();
            sim.await("the traffic", PATIENCE, () -> (done - before) * size >= MEASURED_BYTES);
            if (client.count(Counter.TCP_BYTES_SENT) + client.count(Counter.REMOTE_BYTES_COPIED) > 0) {
                throw new IllegalStateException("some bytes did not take RDMA");
            }
            return new Outcome(done - before, sim.world().nowNs() - startNs);
        }

        Outcome crowd(int count) {
            long startNs = sim.world().nowNs();
            for (int i = 0; i < count; i++) {
                var _ = connect();
            }
            Outcome opened = new Outcome(count, sim.world().nowNs() - startNs);
            sim.runFor(Duration.ofSeconds(4));
            long pinned = server.resources().getFirst().flatten().stream()
                    .mapToLong(Resource::pinnedBytes)
                    .sum();
            return opened.with("pinned_mib", pinned / (double) (1 << 20))
                    .with("parked", (double) server.count(Counter.PARKINGS));
        }
    }

    @Override
    public int serve(InetAddress local) {
        throw new UnsupportedOperationException("the simulation has its own server");
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {}

    @Override
    public Outcome run(String test, int size, long nanos) throws HawserException {
        String[] words = test.split("@", -1);
        try (Simulation sim = new Simulation(1)) {
            Run run = new Run(
                    sim, Arrays.stream(words).skip(1).map(Integer::valueOf).toList());
            if (words[0].equals("crowd")) {
                return run.crowd(size);
            }
            Connection connection = run.connect();
            // The second rail comes up after the first.
            sim.runFor(Duration.ofMillis(10));
            if (words[0].equals("stream")) {
                run.stream(connection, size);
            } else {
                run.transfer(connection, size, words[0].equals("write"));
            }
            return run.measure(size);
        }
    }
}
