package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.maintenance.StatusResponse;
import io.etcd.jetcd.options.LeaseOption;
import io.etcd.jetcd.options.PutOption;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A real etcd on loopback, and an operator's access to it. */
final class EtcdServer {
    static final String PREFIX = "/hawser/members/";

    /** Below the ephemeral range, so that no outgoing connection takes a port while etcd is restarting. */
    private static final AtomicInteger NEXT_PORT =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(20_000, 30_000));

    final int port = freePort();
    final int peerPort = freePort();
    private final Path folder;
    private Process process;
    private Client operator;

    EtcdServer(Path folder) {
        this.folder = folder;
    }

    static int freePort() {
        for (int tries = 0; tries < 1000; tries++) {
            try (ServerSocket socket =
                    new ServerSocket(NEXT_PORT.incrementAndGet(), 1, InetAddress.ofLiteral("127.0.0.1"))) {
                return socket.getLocalPort();
            } catch (IOException _) {
                // It is taken, so the next is tried.
            }
        }
        throw new IllegalStateException("no port is free");
    }

    static String url(int port) {
        return "http://127.0.0.1:" + port;
    }

    /** A flag that is given here wins over this class's own. */
    void start(String... flags) throws Exception {
        launch(flags);
        awaitReady();
    }

    void launch(String... flags) throws IOException {
        ProcessBuilder command = new ProcessBuilder(
                "etcd",
                "--name=test",
                "--data-dir=" + folder.resolve("data"),
                "--listen-client-urls=" + url(port),
                "--advertise-client-urls=" + url(port),
                "--listen-peer-urls=" + url(peerPort),
                "--initial-advertise-peer-urls=" + url(peerPort),
                "--initial-cluster=test=" + url(peerPort),
                "--heartbeat-interval=20",
                "--election-timeout=100");
        command.command().addAll(List.of(flags));
        command.environment().keySet().removeIf(name -> name.startsWith("ETCD_"));
        process =
                command.redirectErrorStream(true).redirectOutput(log().toFile()).start();
    }

    void awaitReady() throws Exception {
        Cluster.await("etcd to start", () -> {
            String said = Files.readString(log());
            assertThat(process.isAlive()).as(said).isTrue();
            return said.contains("ready to serve client requests");
        });
    }

    void kill() throws Exception {
        if (operator != null) {
            operator.close();
            operator = null;
        }
        if (process != null) {
            await(process.destroyForcibly().onExit());
        }
    }

    void loseData() throws IOException {
        Files.move(folder.resolve("data"), folder.resolve("lost"));
    }

    void signal(String name) throws Exception {
        Process kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start();
        assertThat(await(kill.onExit()).exitValue()).isZero();
    }

    long grant() throws Exception {
        return grant(Cluster.LONG);
    }

    long grant(Duration timeToLive) throws Exception {
        return await(operator().getLeaseClient().grant(timeToLive.toSeconds())).getID();
    }

    long id() throws Exception {
        return status().getHeader().getMemberId();
    }

    /** Returns the id of the server that this one follows, or 0. */
    long leader() throws Exception {
        return status().getLeader();
    }

    /** Returns whether this process holds the other end of a loopback connection. */
    boolean hasDialled(Socket accepted) {
        String ends = ": 0100007F:%04X 0100007F:%04X ".formatted(accepted.getPort(), accepted.getLocalPort());
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + process.pid() + "/fd"))) {
            List<String> held = descriptors.map(EtcdServer::targetOf).toList();
            // The kernel can skip a line if the table changes while it is read.
            List<String> lines = List.of();
            for (int reads = 0; reads < 5 && lines.isEmpty(); reads++) {
                lines = Files.readAllLines(Path.of("/proc/net/tcp")).stream()
                        .filter(line -> line.contains(ends))
                        .toList();
            }
            return lines.stream()
                    .anyMatch(line -> held.contains("socket:[" + line.strip().split(" +", -1)[9] + "]"));
        } catch (IOException _) {
            // The process has ended.
            return false;
        }
    }

    void revoke(long lease) throws Exception {
        await(operator().getLeaseClient().revoke(lease));
    }

    boolean hasLease(long lease) throws Exception {
        var answer = operator().getLeaseClient().timeToLive(lease, LeaseOption.DEFAULT);
        return await(answer).getTTL() >= 0;
    }

    /** Returns the revision of the write. */
    long put(String name, String value, long lease) throws Exception {
        PutOption option = PutOption.builder().withLeaseId(lease).build();
        return await(operator().getKVClient().put(key(name), ByteSequence.from(value, UTF_8), option))
                .getHeader()
                .getRevision();
    }

    List<KeyValue> get(String name) throws Exception {
        return await(operator().getKVClient().get(key(name))).getKvs();
    }

    void delete(String name) throws Exception {
        await(operator().getKVClient().delete(key(name)));
    }

    void compact(long revision) throws Exception {
        await(operator().getKVClient().compact(revision));
    }

    private Path log() {
        return folder.resolve("etcd.log");
    }

    private StatusResponse status() throws Exception {
        return await(operator().getMaintenanceClient().statusMember("ip:///127.0.0.1:" + port));
    }

    private static String targetOf(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException _) {
            return "closed";
        }
    }

    private synchronized Client operator() {
        if (operator == null) {
            operator = Client.builder().endpoints(url(port)).build();
        }
        return operator;
    }

    private static ByteSequence key(String name) {
        return ByteSequence.from(PREFIX + name, UTF_8);
    }

    private static <T> T await(Future<T> future) throws Exception {
        return future.get(Cluster.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}
