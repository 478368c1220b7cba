package dev.hawser.cli;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.List;

/** What {@link Doctor} or {@link Qualify} has found, each problem with its remedies. */
final class Findings {
    private final Report report;
    private final JsonArray all = new JsonArray();

    Findings(Report report) {
        this.report = report.key("findings", all);
    }

    void ok(String topic, String text) {
        add("ok", topic, text, List.of());
    }

    void skip(String topic, String text) {
        add("skip", topic, text, List.of());
    }

    /** Something keeps RDMA from being used, or from being used well. */
    void warn(String topic, String text, List<String> fixes) {
        add("warn", topic, text, fixes);
    }

    /** No data gets through. */
    void fail(String topic, String text, List<String> fixes) {
        add("fail", topic, text, fixes);
        report.fail(topic + ": " + text);
    }

    private void add(String status, String topic, String text, List<String> fixes) {
        JsonObject finding = new JsonObject();
        JsonArray remedies = new JsonArray();
        fixes.forEach(remedies::add);
        finding.addProperty("status", status);
        finding.addProperty("topic", topic);
        finding.addProperty("text", text);
        finding.add("fixes", remedies);
        all.add(finding);
        report.row("%-5s %-12s %s".formatted(status, topic, text));
        fixes.forEach(fix -> report.row(" ".repeat(19) + "- " + fix));
    }
}
