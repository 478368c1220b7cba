package dev.hawser;

import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Predicate;

/** The types of option values: how each is read from text, and what is in range. */
final class Values {
    record Type<T>(Function<String, T> parser, Predicate<T> valid, String range) {}

    private Values() {}

    static Type<Integer> count(int min, int max) {
        return new Type<>(Values::integer, n -> n >= min && n <= max, "a whole number from " + min + " to " + max);
    }

    static Type<Integer> powerOfTwo(int min, int max) {
        Type<Integer> size = size(min, max);
        return new Type<>(
                size.parser(),
                size.valid().and(n -> Integer.bitCount(n) == 1),
                "a power of two from " + min + " to " + max);
    }

    static Type<Integer> size(int min, int max) {
        return new Type<>(
                text -> Math.toIntExact(Units.parseSize(text)),
                n -> n >= min && n <= max,
                longSize(min, max).range());
    }

    static Type<Long> longSize(long min, long max) {
        return new Type<>(
                Units::parseSize,
                n -> n >= min && n <= max,
                "a size from " + Units.size(min) + " to " + Units.size(max));
    }

    static Type<Duration> time(String min, String max) {
        Duration least = Units.parseTime(min);
        Duration most = Units.parseTime(max);
        return new Type<>(
                Units::parseTime,
                time -> time.compareTo(least) >= 0 && time.compareTo(most) <= 0,
                "a time with its unit, from " + min + " to " + max);
    }

    static Type<Boolean> flag() {
        return new Type<>(
                text -> switch (text.toLowerCase(Locale.ROOT)) {
                    case "true", "on", "yes", "1" -> true;
                    case "false", "off", "no", "0" -> false;
                    default -> throw new IllegalArgumentException(text);
                },
                _ -> true,
                "true or false");
    }

    static <E extends Enum<E>> Type<E> choice(Class<E> type) {
        return new Type<>(
                text -> Enum.valueOf(type, text.toUpperCase(Locale.ROOT)),
                _ -> true,
                "one of " + EnumSet.allOf(type).toString().toLowerCase(Locale.ROOT));
    }

    static Type<String> word(String... choices) {
        return new Type<>(
                text -> text.toLowerCase(Locale.ROOT).replace('_', '-'),
                List.of(choices)::contains,
                "one of " + List.of(choices));
    }

    static Type<String> text(int maxBytes) {
        return new Type<>(
                text -> text,
                text -> text.getBytes(StandardCharsets.UTF_8).length <= maxBytes,
                "text of at most " + maxBytes + " bytes");
    }

    static Type<String> numbers(int max) {
        return new Type<>(
                text -> text,
                text -> Units.numbers(text)
                        .filter(all -> all.stream().allMatch(n -> n <= max))
                        .isPresent(),
                "numbers up to " + max + " or ranges such as 2-5, with commas between them");
    }

    static Type<String> address() {
        return new Type<>(
                text -> text, text -> text.isEmpty() || Addresses.literal(text).isPresent(), "an IP address");
    }

    static Type<String> addresses(int most) {
        return new Type<>(
                text -> text,
                text -> Addresses.literals(text)
                        .filter(all -> all.size() <= most)
                        .isPresent(),
                "up to " + most + " IP addresses, with commas between them");
    }

    static Type<Secret> secretFile() {
        return new Type<>(
                text -> {
                    // An unset variable in a script gives an empty path, which must not switch the secret off.
                    if (text.isEmpty()) {
                        throw new IllegalArgumentException("empty");
                    }
                    try {
                        return Secret.read(java.nio.file.Path.of(text));
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                _ -> true,
                "the path of a file, or left out for no secret");
    }

    /** A text that only code may set to empty, because an unset variable in a script must not turn a protection off. */
    static Type<String> given(String what) {
        return new Type<>(
                text -> {
                    if (text.isEmpty()) {
                        throw new IllegalArgumentException("empty");
                    }
                    return text;
                },
                _ -> true,
                what + ", or left out");
    }

    static <T> Type<T> inCode(String what) {
        return new Type<>(
                text -> {
                    throw new IllegalArgumentException(text);
                },
                _ -> true,
                what + ", given in code");
    }

    private static int integer(String text) {
        return text.regionMatches(true, 0, "0x", 0, 2)
                ? Integer.parseInt(text.substring(2), 16)
                : Integer.parseInt(text);
    }
}
