package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** {@code hawser doctor}: checks the host, and then sends data to itself, or connects to a server. */
final class Doctor implements Command {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final int TRANSFER_BYTES = 1 << 20;

    private final Supplier<Optional<String>> server;

    Doctor(Syntax syntax) {
        server = syntax.optionalPeer();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Findings findings = new Findings(report);
        Options options = common.options();
        new HostCheck(options, findings).run();
        if (!CertificateCheck.run(options, findings)) {
            return;
        }
        if (server.get().isPresent()) {
            checkPath(server.get().get(), options, findings, report);
        } else {
            // A certificate is for this host's peers, and need not be one that it would accept itself.
            Options loopback = Common.options(LocalPort.loopbackSettings(common)).toBuilder()
                    .set(Option.TLS, false)
                    .build();
            if (options.get(Option.TRANSPORT) == TransportMode.AUTO) {
                checkSharedMemory(loopback, findings);
            }
            checkLoopback(loopback, findings, report);
        }
    }

    private static void checkSharedMemory(Options options, Findings findings) throws InterruptedException {
        try (Node node = Node.open(
                options.toBuilder().set(Option.TRANSPORT, TransportMode.SHM).build())) {
            node.connect(Addresses.format(node.listen("127.0.0.1:0").address())).close();
            findings.ok("shm", "processes on this host can share memory");
        } catch (IOException e) {
            findings.warn("shm", String.valueOf(e.getMessage()), Remedies.SHM);
        }
    }

    private static void checkLoopback(Options options, Findings findings, Report report) throws InterruptedException {
        try (Node node = Node.open(options)) {
            Listener listener = node.listen("127.0.0.1:0");
            listener.onAccept(accepted -> accepted.onMessage(accepted::send));
            Connection connection = node.connect(Addresses.format(listener.address()));
            int size = Math.min(TRANSFER_BYTES, connection.maxMessageSize());
            var _ = new Echoes(connection, TIMEOUT).roundTrip(new Payload(size, Payload.EVERY), 0);
            report.carried(connection::count);
            conclude(
                    "loopback",
                    Units.size(size) + " went there and back",
                    connection.transport(),
                    Remedies.LOOPBACK,
                    findings,
                    report);
        } catch (IOException e) {
            findings.fail("loopback", String.valueOf(e.getMessage()), Remedies.LOOPBACK);
        }
    }

    /**
     * Sends no message, since the server may be any application. The handshake's probes cross the RDMA path both ways.
     */
    private static void checkPath(String address, Options options, Findings findings, Report report)
            throws InterruptedException {
        InetSocketAddress given = Addresses.parsePeer(address);
        InetSocketAddress remote = CompletableFuture.supplyAsync(
                        () -> new InetSocketAddress(given.getHostString(), given.getPort()))
                .completeOnTimeout(given, options.get(Option.HANDSHAKE_TIMEOUT).toNanos(), TimeUnit.NANOSECONDS)
                .join();
        if (remote.isUnresolved()) {
            findings.fail(
                    "name",
                    given.getHostString() + " is unknown, or was not resolved within the handshake-timeout",
                    Remedies.NAME);
            return;
        }
        try (Node node = Node.open(options);
                Connection connection = node.connect(address)) {
            findings.ok(
                    "tcp",
                    Addresses.format(connection.localAddress()) + " reaches "
                            + Addresses.format(connection.remoteAddress()));
            findings.ok("handshake", "the server speaks Hawser, and admits this client");
            connection.peerCertificates().stream()
                    .limit(1)
                    .forEach(certificate -> CertificateCheck.checkDates("the server's", certificate, findings));
            conclude(
                    connection.transport().kind() == Transport.Kind.SHM ? "shm" : "rdma",
                    "connected",
                    connection.transport(),
                    Remedies.RDMA_PATH,
                    findings,
                    report);
        } catch (IOException e) {
            String why = String.valueOf(e.getMessage());
            if (e instanceof HawserException.RdmaUnavailable) {
                findings.fail("rdma", why, Remedies.RDMA_PATH);
            } else if (takesTcp(remote, options)) {
                findings.fail("handshake", why, Remedies.HANDSHAKE);
            } else {
                findings.fail("tcp", why, Remedies.TCP);
            }
        }
    }

    private static boolean takesTcp(InetSocketAddress remote, Options options) {
        try (Socket probe = new Socket()) {
            probe.bind(new InetSocketAddress(
                    Addresses.literal(options.get(Option.FROM)).orElse(null), 0));
            probe.connect(remote, (int) options.get(Option.HANDSHAKE_TIMEOUT).toMillis());
            return true;
        } catch (IOException _) {
            return false;
        }
    }

    private static void conclude(
            String topic, String done, Transport transport, List<String> fixes, Findings findings, Report report) {
        report.transport(transport);
        switch (transport.kind()) {
            case SHM -> findings.ok(topic, done + " through shared memory");
            case RDMA -> findings.ok(topic, done + " over RDMA");
            case TCP ->
                findings.warn(
                        topic, done + " over TCP: " + transport.fallbackReason().orElse(""), fixes);
        }
    }
}
