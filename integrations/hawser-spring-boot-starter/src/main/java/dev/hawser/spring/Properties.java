package dev.hawser.spring;

import dev.hawser.Option;
import dev.hawser.Options;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.StandardEnvironment;

/** Reads Hawser's options from Spring's {@code hawser.*} properties. */
final class Properties {
    private static final String PREFIX = "hawser.";

    private Properties() {}

    static Options read(ConfigurableEnvironment environment) {
        Options.Builder options = Options.builder();
        Binder binder = Binder.get(environment);
        for (Option<?> option : Option.all()) {
            binder.bind(PREFIX + option.name(), String.class).ifBound(text -> options.set(option.name(), text));
        }
        // A name that matches no option throws. Hawser checks the system's properties and variables itself.
        environment.getPropertySources().stream()
                .filter(source -> !source.getName().equals(StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME))
                .flatMap(source -> source instanceof EnumerablePropertySource<?> listed
                        ? Arrays.stream(listed.getPropertyNames())
                        : Stream.empty())
                .filter(key -> key.startsWith(PREFIX) && !key.equals(PREFIX + "enabled"))
                .map(key -> key.substring(PREFIX.length()))
                .filter(name -> Option.all().stream()
                        .noneMatch(option -> relaxed(option.name()).equals(relaxed(name))))
                .forEach(name -> options.set(name, ""));
        return options.build();
    }

    private static String relaxed(String name) {
        return name.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
    }
}
