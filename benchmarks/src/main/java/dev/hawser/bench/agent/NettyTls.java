package dev.hawser.bench.agent;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;

/** TLS 1.3 on the JDK's provider, with Netty's own choice of cipher. The handshake is not measured, so the client verifies nothing. */
final class NettyTls {
    private static final String PASSWORD = "benchmark";

    private NettyTls() {}

    static SslContext server() throws IOException, InterruptedException, GeneralSecurityException {
        Path store = Files.createTempDirectory("hawser-bench").resolve("server.p12");
        try {
            String keytool =
                    Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
            new ProcessBuilder(
                            keytool,
                            "-genkeypair",
                            "-keyalg",
                            "EC",
                            "-dname",
                            "CN=bench",
                            "-storepass",
                            PASSWORD,
                            "-keystore",
                            store.toString())
                    .start()
                    .waitFor();
            KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
            keys.init(KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray()), PASSWORD.toCharArray());
            return build(SslContextBuilder.forServer(keys));
        } finally {
            Files.deleteIfExists(store);
            Files.delete(store.getParent());
        }
    }

    static SslContext client() throws IOException {
        return build(SslContextBuilder.forClient()
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .endpointIdentificationAlgorithm(null));
    }

    private static SslContext build(SslContextBuilder builder) throws IOException {
        return builder.sslProvider(SslProvider.JDK).protocols("TLSv1.3").build();
    }
}
