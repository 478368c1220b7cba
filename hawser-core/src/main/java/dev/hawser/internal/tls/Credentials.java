package dev.hawser.internal.tls;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Consumer;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** The JDK's TLS, set up from one reading of an end's files. Thread-safe. */
public final class Credentials {
    private static final char[] NO_PASSWORD = {};

    final SSLContext context;
    private final List<Pem> files;
    private final List<X509Certificate> chain;
    private final X509TrustManager trust;
    private volatile List<Pem> lastSeen;

    private Credentials(List<Pem> files) throws IOException, GeneralSecurityException {
        this.files = files;
        this.lastSeen = files;
        Pem cert = files.get(0);
        Pem key = files.get(1);
        Pem authorities = files.get(2);
        if (cert.file().isEmpty() && !key.file().isEmpty()) {
            throw new IOException(key + " needs a tls-cert-file");
        }
        this.chain = cert.file().isEmpty() ? List.of() : cert.certificates();
        TrustManagerFactory trusting = TrustManagerFactory.getInstance("PKIX");
        trusting.init(authorities.file().isEmpty() ? null : storeOf(authorities.certificates()));
        this.trust = (X509TrustManager) trusting.getTrustManagers()[0];
        this.context = SSLContext.getInstance("TLSv1.3");
        context.init(
                chain.isEmpty() ? new KeyManager[0] : keyManagers(key.file().isEmpty() ? cert : key, chain),
                trusting.getTrustManagers(),
                null);
    }

    /** Reads the files, which blocks. */
    public static Credentials load(TlsSettings settings) throws IOException {
        return parse(read(settings));
    }

    /**
     * Returns credentials from the files as they are now. It blocks. If the certificate and its key, or the authorities, are unusable, that half stays as it was, and {@code onFault} is told once.
     */
    Credentials renewed(Consumer<IOException> onFault) {
        List<Pem> now = files.stream().map(Pem::readAgain).toList();
        if (now.equals(lastSeen)) {
            return this;
        }
        lastSeen = now;
        for (List<Pem> choice : List.of(
                now, List.of(files.get(0), files.get(1), now.get(2)), List.of(now.get(0), now.get(1), files.get(2)))) {
            try {
                if (choice.equals(files)) {
                    continue;
                }
                Credentials renewed = parse(choice);
                renewed.lastSeen = now;
                return renewed;
            } catch (IOException e) {
                onFault.accept(e);
            }
        }
        return this;
    }

    /** Returns this end's certificate and then its chain, or none. */
    public List<X509Certificate> chain() {
        return chain;
    }

    public X509TrustManager trust() {
        return trust;
    }

    private static List<Pem> read(TlsSettings settings) throws IOException {
        return List.of(
                Pem.read("tls-cert-file", settings.certFile()),
                Pem.read("tls-key-file", settings.keyFile()),
                Pem.read("tls-ca-file", settings.caFile()));
    }

    private static Credentials parse(List<Pem> files) throws IOException {
        try {
            return new Credentials(files);
        } catch (GeneralSecurityException e) {
            throw new IOException("TLS cannot be set up from " + files.getFirst() + ": " + e.getMessage(), e);
        }
    }

    private static KeyManager[] keyManagers(Pem key, List<X509Certificate> chain)
            throws IOException, GeneralSecurityException {
        KeyStore store = storeOf(List.of());
        store.setKeyEntry("own", key.key(chain.getFirst()), NO_PASSWORD, chain.toArray(X509Certificate[]::new));
        // This manager offers a certificate even if it has expired, so that the peer can say so.
        KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
        factory.init(store, NO_PASSWORD);
        return factory.getKeyManagers();
    }

    /** The store stays in memory, so it need not be PKCS #12, which would spend time on encrypting the key. */
    private static KeyStore storeOf(List<X509Certificate> trusted) throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (X509Certificate certificate : trusted) {
            store.setCertificateEntry(Integer.toString(store.size()), certificate);
        }
        return store;
    }
}
