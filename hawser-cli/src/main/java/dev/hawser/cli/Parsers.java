package dev.hawser.cli;

import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Locale;

/** Reads arguments' values. Each method throws {@link IllegalArgumentException} with what it expected. */
final class Parsers {
    /** The largest max-message-size that a peer can have. */
    private static final long LARGEST_MESSAGE = 512L << 20;

    static final Duration LONGEST = Duration.ofDays(365);

    private Parsers() {}

    static String listenAddress(String text) {
        Addresses.parse(text);
        return text;
    }

    static String peerAddress(String text) {
        Addresses.parsePeer(text);
        return text;
    }

    static int messageSize(String text) {
        long size = Units.parseSize(text);
        if (size > LARGEST_MESSAGE) {
            throw new IllegalArgumentException("'" + text + "' is more than " + Units.size(LARGEST_MESSAGE));
        }
        return (int) size;
    }

    static long number(String text) {
        try {
            return Long.parseLong(text.strip().replace("_", ""));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("'" + text + "' is not a whole number", e);
        }
    }

    static long count(String text) {
        long count = number(text);
        if (count < 1) {
            throw new IllegalArgumentException("'" + text + "' is less than 1");
        }
        return count;
    }

    /** Reads a time, in seconds unless it has a unit. */
    static Duration seconds(String text) {
        Duration time = Units.parseTime(text.strip().matches("[0-9]*\\.?[0-9]+") ? text.strip() + "s" : text);
        if (time.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("'" + text + "' is more than a year");
        }
        return time;
    }

    static Duration positiveSeconds(String text) {
        Duration time = seconds(text);
        if (time.isZero()) {
            throw new IllegalArgumentException("the time must be more than 0");
        }
        return time;
    }

    static <E extends Enum<E>> E choice(Class<E> type, String text) {
        for (E value : type.getEnumConstants()) {
            if (value.name().equalsIgnoreCase(text)) {
                return value;
            }
        }
        throw new IllegalArgumentException(
                "'" + text + "' is not one of " + EnumSet.allOf(type).toString().toLowerCase(Locale.ROOT));
    }
}
