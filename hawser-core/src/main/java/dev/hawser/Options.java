package dev.hawser;

import dev.hawser.internal.node.ExternalOptions;
import dev.hawser.internal.tls.TlsSettings;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * An immutable set of {@link Option} values. What is not set here, a node takes from the system property, such as
 * {@code hawser.peer-timeout}, then from the environment variable, such as {@code HAWSER_PEER_TIMEOUT}, and then from
 * the default.
 */
public final class Options {
    private static final Options DEFAULTS = new Options(Map.of());

    private final Map<Option<?>, Object> values;

    private Options(Map<Option<?>, Object> values) {
        this.values = new LinkedHashMap<>(values);
    }

    /** Returns options with nothing set. */
    public static Options defaults() {
        return DEFAULTS;
    }

    public static Builder builder() {
        return DEFAULTS.toBuilder();
    }

    public Builder toBuilder() {
        return new Builder(values);
    }

    @SuppressWarnings("unchecked") // The builder stores only a T under an Option<T>.
    public <T> T get(Option<T> option) {
        return (T) values.getOrDefault(option, option.defaultValue());
    }

    /** Returns whether a value was given, even one that equals the default. */
    public boolean isSet(Option<?> option) {
        return values.containsKey(option);
    }

    /**
     * Returns these options with all that is set in {@code overrides} on top, as a listener or a connection gets them.
     *
     * @throws IllegalArgumentException if an override would change an option that applies to the whole node
     */
    public Options overriddenBy(Options overrides) {
        Map<Option<?>, Object> merged = new LinkedHashMap<>(values);
        if (TlsSettings.isImpliedBy(overrides)) {
            merged.remove(Option.TLS);
        }
        overrides.values.forEach((option, value) -> {
            if (option.wholeNode() && !value.equals(get(option))) {
                throw new IllegalArgumentException(
                        "option " + option + " applies to the whole node: give it to Node.open");
            }
            merged.put(option, value);
        });
        return new Options(merged);
    }

    /**
     * Returns these options as a node would have them: on top of the system properties and the environment, and with
     * {@link Option#TLS} set if another option turns it on. A library can see from them what its user has chosen.
     *
     * @throws IllegalArgumentException if a system property or an environment variable of Hawser's is wrong
     */
    public Options resolved() {
        Options all = ExternalOptions.under(this);
        return TlsSettings.isImpliedBy(all)
                ? all.toBuilder().set(Option.TLS, true).build()
                : all;
    }

    @Override
    public String toString() {
        return values.toString();
    }

    /** Collects options, for one thread. A value out of range throws {@link IllegalArgumentException} at once. */
    public static final class Builder {
        private final Map<Option<?>, Object> values;

        private Builder(Map<Option<?>, Object> values) {
            this.values = new LinkedHashMap<>(values);
        }

        public <T> Builder set(Option<T> option, T value) {
            values.put(option, option.check(value));
            return this;
        }

        /** Sets an option from text, such as {@code set("window", "8 MiB")}. An unknown name is an error. */
        public Builder set(String name, String value) {
            for (Option<?> option : Option.all()) {
                if (option.name().equals(name)) {
                    values.put(option, option.parse(value));
                    return this;
                }
            }
            throw new IllegalArgumentException("there is no option '" + name + "'; "
                    + ExternalOptions.nearest(name)
                            .map(near -> "did you mean " + near + "?")
                            .orElse("the options are " + Option.all()));
        }

        public Options build() {
            return new Options(values);
        }
    }
}
