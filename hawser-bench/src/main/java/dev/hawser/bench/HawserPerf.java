package dev.hawser.bench;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** {@code hawser perf} against a fresh {@code hawser serve}. */
record HawserPerf(String test, int size, Metric metric) implements Contender {
    private static final List<String> EXTRAS =
            List.of("heap_bytes_per_message", "server_heap_bytes_per_message", "p50_us", "p99_us");

    @Override
    public String name() {
        return "hawser";
    }

    @Override
    public Sample run(Site site, Settings settings) throws IOException, InterruptedException {
        Hawser hawser = new Hawser(site, settings);
        try (Child server = hawser.serve();
                Child client = hawser.dial(
                        server,
                        "perf",
                        "--json",
                        "--test=" + test,
                        "--size=" + size,
                        "--seconds=" + plain(settings.seconds()),
                        "--warmup=" + plain(settings.warmup()))) {
            JsonObject report =
                    JsonParser.parseString(client.finish(settings.limit())).getAsJsonObject();
            server.finish(settings.limit());
            Map<String, Double> extras = new LinkedHashMap<>();
            EXTRAS.stream()
                    .filter(report::has)
                    .forEach(key -> extras.put(key, report.get(key).getAsDouble()));
            // The warm-up is counted too, since the device's counters cannot leave it out.
            long messages = report.get("messages").getAsLong()
                    + report.get("warmup_messages").getAsLong();
            return new Sample(
                    metric.of(report.get("messages_per_second").getAsDouble(), size),
                    Math.max(site.packetsFor(messages, size), metric == Metric.ROUND_TRIP ? messages : 0),
                    extras);
        }
    }

    private static String plain(double seconds) {
        return BigDecimal.valueOf(seconds).toPlainString();
    }
}
