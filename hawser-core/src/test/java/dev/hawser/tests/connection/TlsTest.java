package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Authority.LOCAL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.AcceptFilter;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.Secret;
import dev.hawser.Transport;
import dev.hawser.tests.support.Authority;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
    private static Authority authority;
    private static Authority stranger;
    private static Options server;
    private static Options client;

    @AutoClose
    private final Node servers = Node.open(Medium.TCP.options().build());

    @AutoClose
    private final Node clients = Node.open(Medium.TCP.options().build());

    TlsTest() throws HawserException {}

    @BeforeAll
    static void issue(@TempDir Path folder) {
        authority = new Authority(folder, "ours");
        stranger = new Authority(folder, "theirs");
        server = authority.issue("server", LOCAL + ",DNS:*.store.example");
        client = authority.issue("client", LOCAL + ",URI:spiffe://example/client");
    }

    private static Options with(Options options, String name, Object value) {
        return options.toBuilder().set(name, value.toString()).build();
    }

    /** Returns the server's end. */
    private Connection exchange(Listener listener, Options dialling) throws Exception {
        Connection near = clients.connect("localhost:" + listener.address().getPort(), dialling);
        Connection far = listener.accept(PATIENCE);
        Pair.exchange(near, far);
        assertThat(near.transport().protection()).isEqualTo(Transport.Protection.TLS);
        assertThat(near.peerCertificates()).hasSize(2);
        Medium.TCP.assertCarried(near);
        return far;
    }

    private Listener listen(Options options) throws HawserException {
        return servers.listen("127.0.0.1:0", options);
    }

    private AbstractThrowableAssert<?, ?> refusal(Options listening, Options dialling) throws Exception {
        Listener listener = listen(listening);
        return assertThatThrownBy(() -> clients.connect(Pair.address(listener), dialling))
                .isInstanceOf(HawserException.Refused.class);
    }

    @Test
    void itIsMutualOnceTheServerNamesAnAuthority() throws Exception {
        assertThat(exchange(listen(server), client)
                        .peerCertificates()
                        .getFirst()
                        .getSubjectX500Principal())
                .hasToString("CN=client");
        assertThat(servers.resources().toString()).contains("encrypted by TLS");
        refusal(server, authority.trust()).hasMessageContaining("the server demands a certificate");
        assertThat(exchange(listen(with(server, "tls-client-auth", false)), authority.trust())
                        .peerCertificates())
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "genrsa -traditional 2048",
                "genrsa 2048",
                "ecparam -name secp384r1 -genkey -noout",
                "genpkey -algorithm ed25519"
            })
    void everyUsualFormOfKeyWorks(String command) throws Exception {
        exchange(listen(authority.issue("form", LOCAL, command, 1)), client);
    }

    @Test
    void soDoesOneFileWithEverythingAsWindowsSavesIt() throws Exception {
        String text = "\ufeff" + Files.readString(authority.file("server.key")) + "Bag Attributes\n"
                + Files.readString(authority.file("server.crt"));
        Path both = Files.writeString(authority.file("both.pem"), text.replace("\n", " \r\n"));
        exchange(listen(with(Options.defaults(), "tls-cert-file", both)), authority.trust());
    }

    @Test
    void anSslContextTakesThePlaceOfTheFiles() throws Exception {
        authority.openssl(
                "openssl pkcs12 -export -in server.crt -inkey server.key -certfile ca.crt -out server.p12 -passout pass:word");
        KeyStore store = KeyStore.getInstance(authority.file("server.p12").toFile(), "word".toCharArray());
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, "word".toCharArray());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        KeyStore roots = KeyStore.getInstance("JKS");
        roots.load(null, null);
        roots.setCertificateEntry(
                "root", store.getCertificateChain(store.aliases().nextElement())[2]);
        trust.init(roots);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        Options options =
                Options.builder().set(Option.TLS_CONTEXT, Optional.of(context)).build();
        Listener listener = listen(options);
        Connection near = clients.connect(listener.address(), options);
        Pair.exchange(near, listener.accept(PATIENCE));
        assertThat(near.transport().protection()).isEqualTo(Transport.Protection.TLS);
    }

    @Test
    void aRefusalNamesItsCause() throws Exception {
        Options expired = authority.issue("old", LOCAL, Authority.EC, 0);
        Thread.sleep(1100);
        refusal(expired, client).hasMessageContaining("the server's certificate has expired");
        refusal(server, expired).hasMessageContaining("refused this end's certificate");
        refusal(stranger.issue("server", LOCAL), client).hasMessageContaining("unknown authority");
        refusal(with(server, "tls-client-auth", false), with(Options.defaults(), "tls", true))
                .hasMessageContaining("unknown authority");
        refusal(server, with(stranger.issue("client", LOCAL), "tls-ca-file", authority.file("ca.crt")))
                .hasMessageContaining("from an authority that it trusts");
        refusal(authority.issue("other", "DNS:other.example"), client).hasMessageContaining("wrong name");
        refusal(server, Options.defaults()).hasMessageContaining("the server requires TLS");
        refusal(Options.defaults(), client).hasMessageContaining("the client requires TLS");
        refusal(
                        server.toBuilder()
                                .set(Option.SECRET, Secret.of(Noise.bytes(32, 1)))
                                .build(),
                        client)
                .hasMessageContaining("requires a secret");
        Baseline.awaitIdle(clients);
        Baseline.awaitIdle(servers);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            tls-key-file  | cp client.key bad                                     | does not match
            tls-key-file  | openssl genrsa -traditional -out bad                  | does not match
            tls-key-file  | openssl pkey -in server.key -aes128 -passout pass:word -out bad | under a password
            tls-key-file  | cp server.crt bad                                     | has no private key, only CERTIFICATE
            tls-cert-file | openssl x509 -in server.crt -outform der -out bad     | is not PEM
            tls-cert-file | sed 3d server.crt > bad                               | damaged
            tls-ca-file   | rm -f bad                                             | cannot read
            """)
    void aBadFileFailsTheListenerAndTheDial(String option, String command, String cause) throws Exception {
        authority.openssl(command);
        Options bad = with(server, option, authority.file("bad"));
        assertThatThrownBy(() -> listen(bad)).hasMessageContainingAll(option, "bad", cause);
        refusal(server, bad).hasMessageContainingAll(option, cause);
    }

    @ParameterizedTest
    @CsvSource({
        "a.store.example, true",
        "A.Store.Example., true",
        "'x, 127.0.0.1', true",
        "store.example, false",
        "a.b.store.example, false",
        "127.0.0.2, false",
        "server, false"
    })
    void aClientCanAskForAnotherNameThanItDials(String name, boolean matches) throws Exception {
        if (matches) {
            exchange(listen(server), with(client, "tls-peer-name", name));
        } else {
            refusal(server, with(client, "tls-peer-name", name)).hasMessageContaining("wrong name");
        }
    }

    @Test
    void aListenerCanChooseByCertificate() throws Exception {
        Options demanding = with(server, "tls-peer-name", "spiffe://example/client");
        exchange(listen(demanding), client);
        refusal(demanding, server).hasMessageContaining("wrong name");
        Listener listener = servers.listen(
                "127.0.0.1:0",
                server,
                AcceptFilter.byCertificate(certificate ->
                        certificate.getSubjectX500Principal().getName().equals("CN=client")));
        exchange(listener, client);
        assertThatThrownBy(() -> clients.connect(listener.address(), server)).hasMessageContaining("accept filter");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPeerAdmitsOnlyItsIdentityWhicheverEndDials(boolean right) throws Exception {
        List<String> ports = new ArrayList<>();
        try (Listener one = listen(Options.defaults());
                Listener two = listen(Options.defaults())) {
            ports.addAll(List.of(Pair.address(one), Pair.address(two)));
        }
        List<Peer.Event> events = new CopyOnWriteArrayList<>();
        Peer near = servers.peer(
                "link",
                List.of(new Peer.Route(ports.get(0), ports.get(1))),
                with(server, "tls-peer-name", "spiffe://example/client"),
                events::add);
        List<Peer.Event> farEvents = new CopyOnWriteArrayList<>();
        Peer far = clients.peer(
                "link", List.of(new Peer.Route(ports.get(1), ports.get(0))), right ? client : server, farEvents::add);
        if (right) {
            Pair.exchange(near.awaitConnection(PATIENCE), far.awaitConnection(PATIENCE));
        } else {
            Rig.await(
                    "a refusal each way",
                    () -> events.toString().contains("wrong name")
                            && farEvents.toString().contains("wrong name"));
            assertThat(events).noneMatch(Peer.Up.class::isInstance);
        }
    }

    @Test
    void renewedFilesArePickedUpAndHalfRenewedOnesAreNot() throws Exception {
        Listener listener = listen(authority.issue("renewed", LOCAL));
        var first = clients.connect(listener.address(), client).peerCertificates();
        authority.openssl("cp server.crt renewed.crt");
        assertThat(clients.connect(listener.address(), client).peerCertificates())
                .isEqualTo(first);
        authority.openssl("cp server.key renewed.key");
        assertThat(clients.connect(listener.address(), client)
                        .peerCertificates()
                        .getFirst()
                        .getSubjectX500Principal())
                .hasToString("CN=server");
    }

    @Test
    void anAuthorityThatIsRemovedIsNotTrustedWhateverTheOtherFilesHold() throws Exception {
        authority.openssl("cp ca.crt trusted.crt");
        Listener listener =
                listen(with(authority.issue("broken", LOCAL), "tls-ca-file", authority.file("trusted.crt")));
        exchange(listener, client);
        authority.openssl("rm broken.key; cp " + stranger.file("ca.crt") + " trusted.crt");
        assertThatThrownBy(() -> clients.connect(listener.address(), client))
                .hasMessageContaining("demands a certificate");
    }

    @Test
    void noOptionThatAsksForProtectionIsIgnored() throws Exception {
        try (Node plain = Node.open(with(Options.defaults(), "tls", false))) {
            Listener listener = listen(Options.defaults());
            assertThatThrownBy(() -> plain.connect(listener.address(), client))
                    .hasMessageContaining("the client requires TLS");
        }
        Options noAuthority = server.toBuilder()
                .set(Option.TLS_CA_FILE, "")
                .set(Option.TLS_CLIENT_AUTH, true)
                .build();
        assertThatThrownBy(() -> listen(noAuthority)).hasMessageContaining("needs a tls-ca-file");
        assertThatThrownBy(() -> with(server, "tls-ca-file", " ")).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void aBurstOfClientsGetsThroughFewHandshakes() throws Exception {
        Listener listener = listen(with(server, "max-handshakes", 64));
        listener.onAccept(_ -> {});
        List<CompletableFuture<Connection>> burst = Stream.generate(
                        () -> clients.connectAsync(listener.address(), client))
                .limit(200)
                .toList();
        for (CompletableFuture<Connection> dial : burst) {
            assertThat(Jobs.await(dial).peerCertificates()).isNotEmpty();
        }
    }

    @Test
    void opensslCompletesTheHandshakeInVersion13Alone() throws Exception {
        String command = "openssl s_client -connect " + Pair.address(listen(server))
                + " -CAfile ca.crt -cert client.crt -cert_chain middle.crt -key client.key -verify_return_error -brief </dev/null 2>&1";
        assertThat(authority.openssl(command)).contains("CONNECTION ESTABLISHED", "TLSv1.3", "Verification: OK");
        assertThat(authority.openssl(command + " -tls1_2 || true")).contains("protocol version");
        authority.openssl("sleep 2 | " + command.replace("</dev/null", "-sess_out session"));
        // The server would otherwise wait a minute for the hello.
        authority.openssl("timeout 30 " + command + " -ign_eof -sess_in session || [ $? != 124 ]");
    }

    @Test
    void strangersCostLittleAndLeaveNothing() throws Exception {
        Listener listener = listen(server);
        new Socket(listener.address().getAddress(), listener.address().getPort()).close();
        for (int seed = 0; seed < 50; seed++) {
            byte[] record = Noise.bytes(5 + 200, seed);
            System.arraycopy(
                    new byte[] {22, 3, 3, (byte) (seed % 10 == 0 ? 0xff : 0), (byte) 200, 1, 0, 0, (byte) 196},
                    0,
                    record,
                    0,
                    9);
            try (Socket socket = new Socket(
                    listener.address().getAddress(), listener.address().getPort())) {
                socket.getOutputStream().write(record);
            }
        }
        Rig.await(
                "the refusals",
                () -> servers.count(Counter.HANDSHAKE_ERRORS) >= 50
                        && !Ledger.kinds(servers).contains("handshake"));
        assertThat(servers.count(Counter.HANDSHAKE_ERRORS)).isEqualTo(50);
        exchange(listener, client);
    }

    @Test
    void oneUsersProcessesStillShareMemory() throws Exception {
        Options shared = Medium.SHM.options().build();
        try (Pair pair = new Pair(Medium.SHM, shared.overriddenBy(client), shared.overriddenBy(server))) {
            Pair.exchange(pair.client, pair.server);
            assertThat(pair.client.transport().protection()).isEqualTo(Transport.Protection.SAME_USER);
        }
    }
}
