package dev.hawser.internal.tls;

import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.PeerText;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Holds a verified certificate to the option {@code tls-peer-name}. Only its subject alternative names count. */
public final class CertificateNames {
    private static final int DNS = 2;
    private static final int URI = 6;
    private static final int IP = 7;
    private static final int MOST_SHOWN = 8;

    private record Name(int type, String value) {
        boolean covers(String wanted) {
            boolean isHost = !wanted.contains(":") && Addresses.literal(wanted).isEmpty();
            return switch (type) {
                case IP ->
                    Addresses.literal(wanted).isPresent()
                            && Addresses.literal(wanted).equals(Addresses.literal(value));
                case URI -> wanted.contains(":") && value.equals(wanted);
                default -> isHost && coversHost(wanted.replaceFirst("\\.$", ""));
            };
        }

        /** A wildcard stands for exactly one label, below a name that has at least two. */
        private boolean coversHost(String host) {
            int dot = host.indexOf('.');
            return value.equalsIgnoreCase(host)
                    || (dot > 0 && host.indexOf('.', dot + 1) > 0 && value.equalsIgnoreCase("*" + host.substring(dot)));
        }
    }

    private CertificateNames() {}

    /** Returns what is wrong, unless {@code wanted} is empty or the first certificate has one of its names. */
    public static Optional<String> mismatch(List<X509Certificate> chain, String wanted) {
        if (wanted.isEmpty()) {
            return Optional.empty();
        } else if (chain.isEmpty()) {
            return Optional.of("there is no certificate with the name " + wanted);
        }
        List<Name> names = namesOf(chain.getFirst());
        return Arrays.stream(wanted.split(","))
                        .anyMatch(one -> names.stream().anyMatch(name -> name.covers(one.strip())))
                ? Optional.empty()
                : Optional.of("the certificate has the wrong name: it is for " + describe(chain.getFirst())
                        + ", and not for " + wanted);
    }

    public static String describe(X509Certificate certificate) {
        List<String> names =
                namesOf(certificate).stream().limit(MOST_SHOWN).map(Name::value).toList();
        return PeerText.printable(names.isEmpty() ? "no subject alternative name" : String.join(", ", names));
    }

    private static List<Name> namesOf(X509Certificate certificate) {
        try {
            Collection<List<?>> all = Objects.requireNonNullElse(certificate.getSubjectAlternativeNames(), List.of());
            return all.stream()
                    .filter(name -> List.<Object>of(DNS, URI, IP).contains(name.get(0)))
                    .map(name -> new Name((Integer) name.get(0), String.valueOf(name.get(1))))
                    .toList();
        } catch (CertificateParsingException _) {
            return List.of();
        }
    }
}
