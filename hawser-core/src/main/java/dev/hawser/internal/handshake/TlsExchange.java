package dev.hawser.internal.handshake;

import dev.hawser.Options;
import dev.hawser.internal.seal.Keys;
import dev.hawser.internal.tls.Certificates;
import dev.hawser.internal.tls.TlsSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/** The JDK's TLS engine, as a function from bytes to bytes. It may block, and is for one thread at a time. */
final class TlsExchange {
    private static final String EXPORTER_LABEL = "EXPORTER-hawser";

    private final SSLEngine engine;
    private final ByteArrayOutputStream toSend = new ByteArrayOutputStream();
    private final ByteArrayOutputStream received = new ByteArrayOutputStream();
    private final long startMs = System.currentTimeMillis();
    private boolean established;

    /**
     * @param host what a client has dialled, or null for a server
     * @param verifiesHost whether the server's certificate must have that name
     */
    TlsExchange(
            Certificates certificates,
            TlsSettings settings,
            Options options,
            @Nullable String host,
            boolean verifiesHost)
            throws IOException {
        // Without a port, a client does not try to resume a session.
        engine = certificates.context(settings, host == null).createSSLEngine(host, -1);
        engine.setUseClientMode(host != null);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setProtocols(new String[] {"TLSv1.3"});
        parameters.setApplicationProtocols(new String[] {"hawser"});
        if (host == null) {
            parameters.setNeedClientAuth(TlsSettings.demandsClientCertificate(options));
        } else if (verifiesHost) {
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
        }
        engine.setSSLParameters(parameters);
        engine.beginHandshake();
        advance();
    }

    boolean isEstablished() {
        return established;
    }

    /** Takes one whole record. If this throws, an alert may be left to send. */
    void onRecord(byte[] record) throws SSLException {
        ByteBuffer plain = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize());
        try {
            SSLEngineResult result = note(engine.unwrap(ByteBuffer.wrap(record), plain));
            if (result.getStatus() != SSLEngineResult.Status.OK || result.bytesConsumed() != record.length) {
                throw new SSLException("the other end closed its TLS, or sent a record out of turn");
            }
            received.write(plain.array(), 0, plain.position());
            advance();
            if (established && engine.getSession().getCreationTime() < startMs) {
                throw new SSLException("a session cannot be resumed, since its certificate would not be checked again");
            }
        } catch (SSLException e) {
            try {
                wrap(ByteBuffer.allocate(0));
            } catch (SSLException also) {
                e.addSuppressed(also);
            }
            throw e;
        }
    }

    void send(byte[] plain) throws SSLException {
        for (ByteBuffer left = ByteBuffer.wrap(plain); left.hasRemaining(); ) {
            if (wrap(left) != SSLEngineResult.Status.OK) {
                throw new SSLException("the other end closed its TLS");
            }
        }
    }

    byte[] takeToSend() {
        return take(toSend);
    }

    byte[] takeReceived() {
        return take(received);
    }

    List<X509Certificate> peerCertificates() {
        try {
            return Arrays.stream(engine.getSession().getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toList();
        } catch (SSLPeerUnverifiedException _) {
            return List.of();
        }
    }

    /** Returns a key that only the two ends of this TLS session can know. */
    byte[] export(byte[] context) throws SSLException {
        try {
            return ((ExtendedSSLSession) engine.getSession())
                    .exportKeyingMaterialData(EXPORTER_LABEL, context, Keys.BYTES);
        } catch (UnsupportedOperationException | ClassCastException e) {
            throw new SSLException("the provider of the tls-context cannot export keys; use the JDK's own", e);
        }
    }

    private void advance() throws SSLException {
        while (true) {
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> {
                    if (wrap(ByteBuffer.allocate(0)) != SSLEngineResult.Status.OK) {
                        throw new SSLException("the handshake was closed");
                    }
                }
                default -> {
                    return;
                }
            }
        }
    }

    private SSLEngineResult.Status wrap(ByteBuffer plain) throws SSLException {
        ByteBuffer record = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
        SSLEngineResult result = note(engine.wrap(plain, record));
        toSend.write(record.array(), 0, record.position());
        return result.getStatus();
    }

    private SSLEngineResult note(SSLEngineResult result) {
        established |= result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.FINISHED;
        return result;
    }

    private static byte[] take(ByteArrayOutputStream from) {
        byte[] bytes = from.toByteArray();
        from.reset();
        return bytes;
    }
}
