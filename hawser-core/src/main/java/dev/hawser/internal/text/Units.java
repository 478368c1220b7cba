package dev.hawser.internal.text;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads and writes sizes and times as people do. */
public final class Units {
    private static final Pattern QUANTITY = Pattern.compile("([0-9][0-9_]*(?:\\.[0-9]+)?|\\.[0-9]+)\\h*(\\p{L}*)");
    private static final Pattern RANGE = Pattern.compile("([0-9]{1,4})(?:\\h*-\\h*([0-9]{1,4}))?");
    private static final List<String> SIZES = List.of("B", "KiB", "MiB", "GiB", "TiB");

    private Units() {}

    /** Reads {@code 4096}, {@code 64k}, {@code 64 KiB} or {@code 1.5MB}. Every unit is a power of 1,024. */
    public static long parseSize(String text) {
        return parse(text, "a size, such as 4096, 64k or 1.5 MiB", unit -> switch (unit) {
            case "", "b" -> 1L;
            case "k", "kb", "ki", "kib" -> 1L << 10;
            case "m", "mb", "mi", "mib" -> 1L << 20;
            case "g", "gb", "gi", "gib" -> 1L << 30;
            case "t", "tb", "ti", "tib" -> 1L << 40;
            default -> 0L;
        });
    }

    /** Reads {@code 250ms}, {@code 1.5 s} or {@code 2min}. Only zero needs no unit. */
    public static Duration parseTime(String text) {
        if (text.strip().equals("0")) {
            return Duration.ZERO;
        }
        return Duration.ofNanos(parse(text, "a time, such as 250ms or 1.5s", unit -> switch (unit) {
            case "ns" -> 1L;
            case "us", "µs", "μs" -> 1_000L;
            case "ms" -> 1_000_000L;
            case "s", "sec", "second", "seconds" -> 1_000_000_000L;
            case "m", "min", "minute", "minutes" -> 60_000_000_000L;
            case "h", "hour", "hours" -> 3_600_000_000_000L;
            default -> 0L;
        }));
    }

    /** Reads a list such as {@code 0,2-5}. Empty text is an empty list. */
    public static Optional<List<Integer>> numbers(String text) {
        List<Integer> all = new ArrayList<>();
        for (String part : text.isEmpty() ? new String[0] : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part.strip());
            if (!range.matches()) {
                return Optional.empty();
            }
            int first = Integer.parseInt(range.group(1));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (last < first) {
                return Optional.empty();
            }
            IntStream.rangeClosed(first, last).forEach(all::add);
        }
        return Optional.of(all);
    }

    public static String size(long bytes) {
        int unit = Math.min((63 - Long.numberOfLeadingZeros(Math.max(bytes, 1))) / 10, SIZES.size() - 1);
        return decimal((double) bytes / (1L << (10 * unit))) + " " + SIZES.get(unit);
    }

    public static String time(long nanos) {
        return nanos < 1_000_000_000 ? decimal(nanos / 1e6) + " ms" : decimal(nanos / 1e9) + " s";
    }

    private static String decimal(double value) {
        long tenths = Math.round(value * 10);
        return tenths % 10 == 0 ? Long.toString(tenths / 10) : tenths / 10 + "." + tenths % 10;
    }

    private static long parse(String text, String expected, Function<String, Long> scales) {
        Matcher quantity = QUANTITY.matcher(text.strip());
        long scale = quantity.matches() ? scales.apply(quantity.group(2).toLowerCase(Locale.ROOT)) : 0;
        if (scale != 0) {
            BigDecimal value = new BigDecimal(quantity.group(1).replace("_", "")).multiply(BigDecimal.valueOf(scale));
            boolean splitsTheUnit = scale == 1 && value.stripTrailingZeros().scale() > 0;
            if (!splitsTheUnit && value.toBigInteger().bitLength() < Long.SIZE) {
                return value.longValue();
            }
        }
        throw new IllegalArgumentException("'" + text + "' is not " + expected);
    }
}
