package dev.hawser.cli;

import dev.hawser.Options;
import dev.hawser.internal.node.ExternalOptions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** The options that every command takes. */
final class Common {
    private final Map<String, Supplier<Optional<String>>> shorthands = new LinkedHashMap<>();
    private final Supplier<List<String>> named;
    private final BooleanSupplier json;
    private final BooleanSupplier verbose;

    Common(Syntax syntax, boolean opensNode) {
        named = opensNode ? declareSettings(syntax) : List::of;
        json = syntax.flag("--json", "Print the result as one JSON object.");
        verbose = syntax.flag("--verbose", "Print the library's log, and stack traces, to standard error.");
    }

    boolean json() {
        return json.getAsBoolean();
    }

    boolean verbose() {
        return verbose.getAsBoolean();
    }

    /** Returns the library's options that were given, as {@code NAME=VALUE}. If a name repeats, the last value wins. */
    List<String> settings() {
        List<String> settings = new ArrayList<>(named.get());
        shorthands.forEach((name, value) -> value.get().ifPresent(text -> settings.add(name + "=" + text)));
        return settings;
    }

    Options options() {
        return options(settings());
    }

    static Options options(List<String> settings) {
        Options.Builder builder = Options.builder();
        for (String setting : settings) {
            int equals = setting.indexOf('=');
            if (equals < 0) {
                throw new UsageException("--option takes NAME=VALUE, not '" + setting + "'");
            }
            UsageException.check(() -> builder.set(setting.substring(0, equals), setting.substring(equals + 1)));
        }
        return UsageException.check(() -> ExternalOptions.under(builder.build()));
    }

    private Supplier<List<String>> declareSettings(Syntax syntax) {
        shorthand(
                syntax,
                "transport",
                "auto|shm|rdma|tcp",
                "auto falls back to TCP; shm and rdma fail instead. Default: auto.");
        shorthand(
                syntax, "setup", "auto|direct|cm", "cm connects through RDMA-CM, as iWARP always does. Default: auto.");
        shorthand(syntax, "from", "ADDRESS", "The local IP address to dial from, which selects the device.");
        shorthand(syntax, "wait", "spin|sleep|adaptive", "How this end waits for work. Default: adaptive.");
        shorthand(syntax, "secret-file", "FILE", "A file with a secret that both ends must have. It also encrypts.");
        shorthand(syntax, "tls-cert-file", "FILE", "This end's certificate and its chain, in PEM. Turns TLS on.");
        shorthand(syntax, "tls-key-file", "FILE", "That certificate's private key, in PEM.");
        shorthand(syntax, "tls-ca-file", "FILE", "The authorities to trust. A server then demands a certificate.");
        shorthand(
                syntax,
                "tls-peer-name",
                "NAME",
                "The name that the peer's certificate must have. Default: the one dialled.");
        return syntax.repeated("--option", "NAME=VALUE", "Set any option of the library. May be repeated.");
    }

    private void shorthand(Syntax syntax, String name, String label, String help) {
        shorthands.put(name, syntax.optional("--" + name, label, text -> text, help));
    }
}
