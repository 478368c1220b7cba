package dev.hawser.cli;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.PositionalParamSpec;
import picocli.CommandLine.TypeConversionException;

/**
 * A command's arguments. Each declaration returns a supplier that has the value after {@link #parse}. It uses picocli's
 * programmatic model, which starts faster than its annotations.
 */
final class Syntax {
    private final CommandSpec spec = CommandSpec.create();

    Syntax(String name, String summary) {
        spec.name(name)
                .usageMessage()
                .description(summary, "")
                .sortOptions(false)
                .abbreviateSynopsis(true)
                .width(100);
        spec.parser().expandAtFiles(false).overwrittenOptionsAllowed(true);
    }

    /** Declares the peer's address, which must be given. */
    Supplier<String> peer() {
        return peer("1")::getValue;
    }

    /** Declares the next argument that has no name, which must be given. */
    <T> Supplier<T> positional(String label, Function<String, T> parser, String help) {
        return positional("1", label, parser, help)::getValue;
    }

    Supplier<Optional<String>> optionalPeer() {
        PositionalParamSpec peer = peer("0..1");
        return () -> Optional.ofNullable(peer.getValue());
    }

    <T> Supplier<T> option(String name, String label, String byDefault, Function<String, T> parser, String help) {
        return add(valued(name, label, parser, help + " Default: " + byDefault + ".")
                .defaultValue(byDefault))::getValue;
    }

    <T> Supplier<T> required(String name, String label, Function<String, T> parser, String help) {
        return add(valued(name, label, parser, help).required(true))::getValue;
    }

    <T> Supplier<Optional<T>> optional(String name, String label, Function<String, T> parser, String help) {
        OptionSpec option = add(valued(name, label, parser, help));
        return () -> Optional.ofNullable(option.getValue());
    }

    /** Returns whether the command line gives an option explicitly. */
    boolean isGiven(String name) {
        return spec.commandLine().getParseResult().hasMatchedOption(name);
    }

    Supplier<List<String>> repeated(String name, String label, String help) {
        return add(
                OptionSpec.builder(name).paramLabel(label).type(String[].class).description(help))::stringValues;
    }

    BooleanSupplier flag(String name, String help) {
        OptionSpec option = add(
                OptionSpec.builder(name).type(boolean.class).initialValue(false).description(help));
        return option::getValue;
    }

    /** Declares how long a client waits for a server that is alive but does not answer. */
    Supplier<Duration> timeout() {
        return option("--timeout", "SECONDS", "30", Parsers::positiveSeconds, "How long to wait for an answer.");
    }

    CommandLine parse(String[] args) {
        add(OptionSpec.builder("-h", "--help").usageHelp(true).description("Show this help."));
        CommandLine line = new CommandLine(spec);
        line.parseArgs(args);
        return line;
    }

    private PositionalParamSpec peer(String arity) {
        return positional(arity, "HOST:PORT", Parsers::peerAddress, "The peer. IPv6 is written [::1]:7471.");
    }

    private PositionalParamSpec positional(String arity, String label, Function<String, ?> parser, String help) {
        PositionalParamSpec argument = PositionalParamSpec.builder()
                .paramLabel(label)
                .index("" + spec.positionalParameters().size())
                .arity(arity)
                .required(arity.equals("1"))
                .type(Object.class)
                .converters(converter(parser))
                .description(help)
                .build();
        spec.addPositional(argument);
        return argument;
    }

    private OptionSpec add(OptionSpec.Builder builder) {
        OptionSpec option = builder.build();
        spec.addOption(option);
        return option;
    }

    private static OptionSpec.Builder valued(String name, String label, Function<String, ?> parser, String help) {
        return OptionSpec.builder(name)
                .paramLabel(label)
                .arity("1")
                .type(Object.class)
                .converters(converter(parser))
                .description(help);
    }

    private static ITypeConverter<Object> converter(Function<String, ?> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }
}
