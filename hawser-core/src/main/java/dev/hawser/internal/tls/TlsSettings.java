package dev.hawser.internal.tls;

import dev.hawser.Option;
import dev.hawser.Options;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/** Where an end's certificate and trust come from. */
public record TlsSettings(String certFile, String keyFile, String caFile, Optional<SSLContext> context) {
    /** Returns nothing if the options do not ask for TLS. */
    public static Optional<TlsSettings> of(Options options) {
        TlsSettings settings = new TlsSettings(
                options.get(Option.TLS_CERT_FILE),
                options.get(Option.TLS_KEY_FILE),
                options.get(Option.TLS_CA_FILE),
                options.get(Option.TLS_CONTEXT));
        boolean wanted = options.isSet(Option.TLS) ? options.get(Option.TLS) : isImpliedBy(options);
        return wanted ? Optional.of(settings) : Optional.empty();
    }

    /** Returns whether the options leave {@code tls} unset and ask for something that needs it. That outweighs an inherited {@code tls=false}. */
    public static boolean isImpliedBy(Options options) {
        return !options.isSet(Option.TLS)
                && (Stream.of(Option.TLS_CERT_FILE, Option.TLS_KEY_FILE, Option.TLS_CA_FILE, Option.TLS_PEER_NAME)
                                .anyMatch(option -> !options.get(option).isEmpty())
                        || options.get(Option.TLS_CONTEXT).isPresent()
                        || asksForClientCertificate(options));
    }

    /** Returns whether {@code tls-client-auth} is on by more than its default. */
    public static boolean asksForClientCertificate(Options options) {
        return options.isSet(Option.TLS_CLIENT_AUTH) && options.get(Option.TLS_CLIENT_AUTH);
    }

    /** Returns whether a listener with these options demands a certificate. */
    public static boolean demandsClientCertificate(Options options) {
        return !options.get(Option.TLS_PEER_NAME).isEmpty()
                || (options.get(Option.TLS_CLIENT_AUTH)
                        && (!options.get(Option.TLS_CA_FILE).isEmpty()
                                || options.get(Option.TLS_CONTEXT).isPresent()));
    }

    boolean hasFiles() {
        return !(certFile + keyFile + caFile).isEmpty();
    }
}
