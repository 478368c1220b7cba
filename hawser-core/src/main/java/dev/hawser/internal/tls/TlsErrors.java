package dev.hawser.internal.tls;

import dev.hawser.internal.text.PeerText;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Says why a TLS handshake failed. The JDK tells some causes apart only by its messages, which are always added. */
public final class TlsErrors {
    private static final int MAX_CAUSES = 10;
    private static final int MAX_TEXT = 300;

    private TlsErrors() {}

    /** {@code whose} is the end whose certificate this end checks, such as "the server's". */
    public static String explain(Throwable error, String whose) {
        List<Throwable> causes = Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .toList();
        String detail = String.valueOf(causes.getLast().getMessage());
        String shown = " (" + PeerText.printable(detail.substring(0, Math.min(detail.length(), MAX_TEXT))) + ")";
        if (has(causes, CertificateExpiredException.class)) {
            return whose + " certificate has expired" + shown;
        } else if (has(causes, CertificateNotYetValidException.class)) {
            return whose + " certificate is not valid yet, or a clock is wrong" + shown;
        } else if (has(causes, CertPathBuilderException.class)
                || detail.matches(
                        "(?s).*(trust anchors|[Ss]ignature (check failed|does not match)|Invalid signature).*")) {
            return whose
                    + " certificate is from an unknown authority; name that in tls-ca-file, and give the whole chain in tls-cert-file"
                    + shown;
        } else if (detail.matches("(?s)No (subject alternative|name matching).*")) {
            return whose + " certificate has the wrong name; dial a name that it has, or set tls-peer-name" + shown;
        } else if (detail.contains("Empty client certificate chain")) {
            return "the client showed no certificate from an authority that this end trusts; for one-way TLS, set tls-client-auth=false";
        } else if (detail.contains("certificate_required")) {
            return "the server demands a certificate from an authority that it trusts; set tls-cert-file, or tls-client-auth=false at the server";
        } else if (detail.matches("(?s).*Received fatal alert: .*(certificate|unknown_ca).*")) {
            return "the other end refused this end's certificate, and its log says why" + shown;
        }
        return (has(causes, CertPathValidatorException.class) ? whose + " certificate is not valid" : "TLS failed")
                + shown;
    }

    private static boolean has(List<Throwable> causes, Class<?> type) {
        return causes.stream().anyMatch(type::isInstance);
    }
}
