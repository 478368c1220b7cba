package dev.hawser.cli;

import com.google.gson.JsonArray;
import com.google.gson.stream.JsonWriter;
import dev.hawser.Counter;
import dev.hawser.Transport;
import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A command's result, both as lines for people and as JSON keys. */
final class Report {
    private final Map<String, String> lines = new LinkedHashMap<>();
    private final Map<String, Object> keys = new LinkedHashMap<>();
    private final List<String> rows = new ArrayList<>();
    private @Nullable String error;

    Report line(String label, String text) {
        lines.put(label, text);
        return this;
    }

    String lineOf(String label) {
        return lines.getOrDefault(label, "");
    }

    /** Adds a line that comes before the labelled ones. */
    void row(String text) {
        rows.add(text);
    }

    Report key(String name, JsonArray value) {
        keys.put(name, value);
        return this;
    }

    Report key(String name, String value) {
        keys.put(name, value);
        return this;
    }

    Report key(String name, long value) {
        keys.put(name, value);
        return this;
    }

    Report key(String name, double value) {
        keys.put(name, rounded(value, 3));
        return this;
    }

    void transport(Transport transport) {
        line("transport", transport.toString());
        key("transport", transport.kind().toString())
                .key("transport_detail", transport.detail())
                .key("protection", transport.protection().toString());
        transport
                .fallbackReason()
                .filter(_ -> transport.kind() == Transport.Kind.TCP)
                .ifPresentOrElse(why -> key("fallback_reason", why), () -> keys.remove("fallback_reason"));
    }

    /** Adds the speed of traffic that the receiver has confirmed. */
    void speed(long messages, long bytes, long nanos) {
        double seconds = Math.max(nanos, 1) / 1e9;
        key("messages", messages).key("bytes", bytes).key("seconds", seconds);
        key("messages_per_second", messages / seconds).key("bytes_per_second", bytes / seconds);
        line(
                "speed",
                Units.size(Math.round(bytes / seconds)) + "/s, " + rounded(messages / seconds, 0) + " messages/s ("
                        + Units.size(bytes) + " in " + Units.time(nanos) + ")");
    }

    /** Adds what a {@code cat} has copied since it started. */
    void copied(ToLongFunction<Counter> counters, long startNs) {
        double seconds = (System.nanoTime() - startNs) / 1e9;
        long sent = counters.applyAsLong(Counter.BYTES_SENT);
        long received = counters.applyAsLong(Counter.BYTES_RECEIVED);
        key("bytes_sent", sent).key("bytes_received", received).key("seconds", seconds);
        key("bytes_per_second", Math.max(sent, received) / seconds);
    }

    /** Adds what each transport has carried. */
    void carried(ToLongFunction<Counter> counters) {
        long rdma = java.util.stream.Stream.of(
                        Counter.RDMA_BYTES_SENT,
                        Counter.RDMA_BYTES_RECEIVED,
                        Counter.RDMA_BYTES_READ,
                        Counter.RDMA_BYTES_WRITTEN)
                .mapToLong(counters)
                .sum();
        long tcp = counters.applyAsLong(Counter.TCP_BYTES_SENT) + counters.applyAsLong(Counter.TCP_BYTES_RECEIVED);
        key(
                "shm_bytes",
                counters.applyAsLong(Counter.SHM_BYTES_SENT) + counters.applyAsLong(Counter.SHM_BYTES_RECEIVED));
        key("rdma_bytes", rdma).key("tcp_bytes", tcp);
        if (rdma > 0 && tcp > 0) {
            line("carried", Units.size(rdma) + " over RDMA and " + Units.size(tcp) + " over TCP");
        }
    }

    /** Adds the resources that should have been released and were not. If there are any, the command fails. */
    void stillOpen(long count, String what) {
        key("open_resources", count).line("still open", count == 0 ? "nothing" : what);
        if (count > 0) {
            fail("still open at the end: " + what);
        }
    }

    /** Marks the command as failed. The first cause stands. */
    void fail(String cause) {
        if (error == null) {
            error = cause;
            key("error", cause);
        }
    }

    Optional<String> error() {
        return Optional.ofNullable(error);
    }

    String text() {
        StringBuilder text = new StringBuilder();
        rows.forEach(row -> text.append(PeerText.printable(row).stripTrailing()).append('\n'));
        lines.forEach((label, line) -> text.append(label)
                .repeat(' ', Math.max(1, 13 - label.length()))
                .append(PeerText.printable(line))
                .append('\n'));
        return text.toString();
    }

    String json() {
        StringWriter text = new StringWriter();
        try (JsonWriter json = new JsonWriter(text)) {
            json.beginObject();
            for (Map.Entry<String, Object> key : keys.entrySet()) {
                json.name(key.getKey());
                if (key.getValue() instanceof Number number) {
                    json.value(number);
                } else if (key.getValue() instanceof JsonArray array) {
                    json.jsonValue(array.toString());
                } else {
                    json.value(key.getValue().toString());
                }
            }
            json.endObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }

    static BigDecimal rounded(double value, int places) {
        return BigDecimal.valueOf(value).setScale(places, RoundingMode.HALF_UP);
    }
}
