package dev.hawser.cli;

import dev.hawser.Options;
import dev.hawser.internal.tls.CertificateNames;
import dev.hawser.internal.tls.Credentials;
import dev.hawser.internal.tls.TlsErrors;
import dev.hawser.internal.tls.TlsSettings;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** The part of {@link Doctor} that looks at this end's certificate files. */
final class CertificateCheck {
    private static final String TOPIC = "tls";
    private static final Duration SOON = Duration.ofDays(7);

    private CertificateCheck() {}

    /** Returns false if no handshake could use the files. */
    static boolean run(Options options, Findings findings) {
        Optional<TlsSettings> settings = TlsSettings.of(options);
        if (settings.isEmpty()) {
            return true;
        }
        try {
            Credentials credentials = Credentials.load(settings.get());
            if (credentials.chain().isEmpty()) {
                findings.ok(TOPIC, "this end has no certificate, so it can only be a client of one-way TLS");
            } else if (checkDates("this end's", credentials.chain().getFirst(), findings)) {
                checkChain(credentials, findings);
            }
            return true;
        } catch (IOException e) {
            findings.fail(TOPIC, String.valueOf(e.getMessage()), Remedies.TLS_FILES);
            return false;
        }
    }

    /** Returns whether the certificate is valid now. */
    static boolean checkDates(String whose, X509Certificate certificate, Findings findings) {
        Instant now = Instant.now();
        Instant end = certificate.getNotAfter().toInstant();
        String subject = whose + " certificate, for " + CertificateNames.describe(certificate) + ",";
        if (now.isAfter(end) || now.isBefore(certificate.getNotBefore().toInstant())) {
            findings.fail(
                    TOPIC, subject + (now.isAfter(end) ? " expired at " + end : " is not valid yet"), Remedies.RENEW);
            return false;
        } else if (now.plus(SOON).isAfter(end)) {
            findings.warn(TOPIC, subject + " expires at " + end, Remedies.RENEW);
        } else {
            findings.ok(TOPIC, subject + " is valid until " + end);
        }
        return true;
    }

    private static void checkChain(Credentials credentials, Findings findings) {
        X509Certificate[] chain = credentials.chain().toArray(X509Certificate[]::new);
        try {
            credentials.trust().checkServerTrusted(chain, "UNKNOWN");
        } catch (CertificateException asServer) {
            try {
                credentials.trust().checkClientTrusted(chain, "UNKNOWN");
            } catch (CertificateException _) {
                findings.warn(TOPIC, "by its own trust, " + TlsErrors.explain(asServer, "this end's"), Remedies.CHAIN);
                return;
            }
        }
        findings.ok(TOPIC, "the key matches, and the chain leads to an authority that this end trusts");
    }
}
