package dev.hawser.internal.node;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.tls.TlsSettings;
import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The places outside a program where its options can be set. */
public enum ExternalOptions {
    ENVIRONMENT("the environment variable ", "HAWSER_"),
    PROPERTIES("the system property ", "hawser.");

    /**
     * Names with Hawser's prefix that are not options: those of the installation, the launcher, the Spring starter and the tests, and those
     * that Kubernetes defines for a service whose name begins with "hawser".
     */
    private static final Pattern NOT_OPTIONS = Pattern.compile(
            "home|enabled|java-opts|ucx|(test|terminal)(-.*)?|(.*-)?(service-(host|port.*)|port(-[0-9].*)?)");

    private static final ErrorLog LOG = new ErrorLog();

    private final String place;
    private final String prefix;

    ExternalOptions(String place, String prefix) {
        this.place = place;
        this.prefix = prefix;
    }

    /**
     * Merges the options: {@code given} overrides the system properties, which override the environment.
     *
     * @throws IllegalArgumentException if a property or variable has a bad value or a misspelt name
     */
    public static Options under(Options given) {
        Options.Builder all = Options.builder();
        ENVIRONMENT.read(System.getenv(), all);
        PROPERTIES.read(
                System.getProperties().stringPropertyNames().stream()
                        .collect(Collectors.toMap(key -> key, key -> System.getProperty(key, ""))),
                all);
        Option.all().stream().filter(given::isSet).forEach(option -> copy(option, given, all));
        if (TlsSettings.isImpliedBy(given)) {
            all.set(Option.TLS, true);
        }
        return all.build();
    }

    private static <T> void copy(Option<T> option, Options from, Options.Builder to) {
        to.set(option, from.get(option));
    }

    /**
     * Copies the settings that have this prefix. A name that nearly matches an option is an error. Any other unknown
     * name may be the application's own, and only gets a warning.
     */
    private void read(Map<String, String> settings, Options.Builder into) {
        new TreeMap<>(settings).forEach((key, value) -> {
            if (!key.regionMatches(true, 0, prefix, 0, prefix.length())) {
                return;
            }
            String name = key.substring(prefix.length())
                    .toLowerCase(Locale.ROOT)
                    .replace('_', '-')
                    .replace('.', '-');
            if (NOT_OPTIONS.matcher(name).matches()) {
                return;
            }
            if (nearest(name).isPresent()) {
                try {
                    into.set(name, value);
                } catch (IllegalArgumentException e) {
                    throw new IllegalArgumentException(place + key + ": " + e.getMessage(), e);
                }
            } else {
                LOG.warn(key, place + key + " names no option of Hawser, and has no effect");
            }
        });
    }

    /** Returns the option with this name, or else the closest one within two edits (one, for a very short name). */
    public static Optional<Option<?>> nearest(String name) {
        return Option.all().stream()
                .filter(option -> distance(option.name(), name) <= (name.length() < 4 ? 1 : 2))
                .min(Comparator.comparingInt(option -> distance(option.name(), name)));
    }

    /** Returns the Levenshtein distance, computed one row at a time. */
    private static int distance(String one, String other) {
        int[] row = IntStream.rangeClosed(0, other.length()).toArray();
        for (int i = 0; i < one.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j < row.length; j++) {
                int replaced = diagonal + (one.charAt(i) == other.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[other.length()];
    }
}
