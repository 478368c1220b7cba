package dev.hawser.testkit.sim.os;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The latest events of a run, and a digest of them all. Recording stores references and numbers; text is made only
 * when someone asks for it.
 */
public final class Trace {
    private static final class Entry {
        long timeNs;
        Object subject = "";
        String format = "";

        @Nullable
        Object detail;

        long first;
        long second;
    }

    private final List<Entry> entries = new ArrayList<>();
    private int capacity = 128;
    private int next;
    private long digest;

    Trace() {}

    /** Keeps every event. Call it before the run starts. */
    public void keepAll() {
        capacity = Integer.MAX_VALUE;
    }

    void add(long timeNs, Object subject, String format, @Nullable Object detail, long first, long second) {
        digest = ((((digest ^ timeNs) * 0x9E3779B97F4A7C15L + format.hashCode()) * 31 + first) * 31) + second;
        if (next == entries.size()) {
            entries.add(new Entry());
        }
        Entry entry = entries.get(next);
        next = next + 1 == capacity ? 0 : next + 1;
        entry.timeNs = timeNs;
        entry.subject = subject;
        entry.format = format;
        entry.detail = detail;
        entry.first = first;
        entry.second = second;
    }

    /** Returns a number that two runs share only if the same things happened at the same times. */
    public long digest() {
        return digest;
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < entries.size(); i++) {
            Entry entry = entries.get((next + i) % entries.size());
            text.append(String.format(Locale.ROOT, "%14.9f  %-24s ", entry.timeNs / 1e9, entry.subject))
                    .append(String.format(Locale.ROOT, entry.format, entry.first, entry.second))
                    .append(entry.detail == null ? "" : " " + entry.detail)
                    .append('\n');
        }
        return text.toString();
    }
}
