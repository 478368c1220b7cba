package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.etcd.Membership.Left;
import dev.hawser.etcd.Membership.Reachable;
import dev.hawser.etcd.Membership.Unreachable;
import io.etcd.jetcd.Auth;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.etcd.jetcd.auth.Permission;
import io.etcd.jetcd.options.OptionsUtil;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Base64;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An etcd with TLS, and a user who may touch nothing but the prefix. */
@Tag("slow")
class SecureTest extends Cluster {
    private static final String PASSWORD = "only-for-this-test";

    private Path certificate;
    private String url;
    private String[] flags;

    @Override
    @BeforeEach
    void startEtcd(@TempDir Path folder) throws Exception {
        etcd = new EtcdServer(folder);
        servers.add(etcd);
        url = "https://127.0.0.1:" + etcd.port;
        certificate = folder.resolve("certificate.pem");
        Path key = folder.resolve("key.pem");
        makeCertificate(folder.resolve("keys.p12"), key);
        flags = new String[] {
            "--listen-client-urls=" + url,
            "--advertise-client-urls=" + url,
            "--cert-file=" + certificate,
            "--key-file=" + key
        };
        etcd.start(flags);
        try (Client operator = trust(Client.builder().endpoints(url)).build()) {
            Auth auth = operator.getAuthClient();
            for (String name : new String[] {"root", "hawser"}) {
                auth.userAdd(bytes(name), bytes(PASSWORD)).get();
                auth.roleAdd(bytes(name)).get();
                auth.userGrantRole(bytes(name), bytes(name)).get();
            }
            ByteSequence prefix = bytes(EtcdServer.PREFIX);
            auth.roleGrantPermission(
                            bytes("hawser"), prefix, OptionsUtil.prefixEndOf(prefix), Permission.Type.READWRITE)
                    .get();
            auth.authEnable().get();
        }
    }

    @Test
    void membersSeeEachOtherAlsoAfterARestartHasVoidedTheirTokens() throws Exception {
        Seat a = join("a", LONG, builder -> builder.client(user(PASSWORD)), url);
        Seat b = join("b", LONG, builder -> builder.client(user(PASSWORD)), url);
        Member member = a.awaitMember("b");

        etcd.kill();
        a.awaitEvent(Unreachable.class, 1);
        etcd.start(flags);
        a.awaitEvent(Reachable.class, 1);

        assertThat(member.lease().isLive()).isTrue();
        b.membership().close();
        assertThat(a.awaitEvent(Left.class, 1).member()).isEqualTo(member);
    }

    @Test
    void aJoinThatIsNotLetInSaysWhy() throws Exception {
        assertJoinFails(user("wrong"), "invalid user ID or password");
        assertJoinFails(this::trust, "user name is empty");
        // An https endpoint means TLS even if the client is not adjusted, and the JVM does not trust this certificate.
        assertJoinFails(client -> client.user(bytes("hawser")).password(bytes(PASSWORD)), "certification path");
    }

    private void assertJoinFails(Consumer<ClientBuilder> adjust, String words) throws Exception {
        Membership.Builder builder = Membership.builder(node(), "a", url).client(adjust);
        assertThatThrownBy(() -> builder.join(Duration.ZERO))
                .isInstanceOf(HawserException.class)
                .hasMessageContaining(words);
    }

    private Consumer<ClientBuilder> user(String password) {
        return client -> trust(client).user(bytes("hawser")).password(bytes(password));
    }

    private ClientBuilder trust(ClientBuilder client) {
        try {
            return client.sslContext(tls -> tls.trustManager(certificate.toFile()));
        } catch (SSLException e) {
            throw new AssertionError(e);
        }
    }

    private void makeCertificate(Path store, Path key) throws Exception {
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-alias",
                        "etcd",
                        "-dname",
                        "CN=etcd",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        store.toString(),
                        "-storepass",
                        PASSWORD)
                .redirectErrorStream(true)
                .start();
        String said = new String(keytool.getInputStream().readAllBytes(), UTF_8);
        assertThat(keytool.waitFor()).as(said).isZero();
        KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
        writePem(certificate, "CERTIFICATE", keys.getCertificate("etcd").getEncoded());
        writePem(key, "PRIVATE KEY", keys.getKey("etcd", PASSWORD.toCharArray()).getEncoded());
    }

    private static void writePem(Path file, String label, byte[] der) throws Exception {
        String body = Base64.getMimeEncoder().encodeToString(der);
        Files.writeString(file, "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n");
    }

    private static ByteSequence bytes(String text) {
        return ByteSequence.from(text, UTF_8);
    }
}
