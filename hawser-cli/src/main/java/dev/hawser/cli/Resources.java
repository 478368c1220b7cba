package dev.hawser.cli;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.hawser.ResourcesMXBean;
import dev.hawser.internal.inspect.InspectionClient;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;

/** {@code hawser resources}: another process's owner trees. */
final class Resources implements Command {
    private static final String ROW = "%-9s %-34s %-10s %9s %10s  %s";

    private final Supplier<Long> pid;

    Resources(Syntax syntax) {
        pid = syntax.positional("PID", Parsers::count, "The JVM's process id.");
    }

    @Override
    public boolean opensNode() {
        return false;
    }

    @Override
    public void run(Common common, Report report) throws IOException {
        List<ResourcesMXBean.Entry> entries = new InspectionClient(pid.get()).resources();
        JsonArray all = new JsonArray();
        report.row(ROW.formatted("ID", "KIND", "STATE", "AGE", "PINNED", "DETAIL"));
        for (ResourcesMXBean.Entry entry : entries) {
            report.row(ROW.formatted(
                    entry.id(),
                    "  ".repeat(entry.depth()) + entry.kind(),
                    entry.state(),
                    Units.time(entry.ageMillis() * 1_000_000),
                    entry.pinnedBytes() == 0 ? "" : Units.size(entry.pinnedBytes()),
                    entry.detail()));
            all.add(json(entry));
        }
        long pinned =
                entries.stream().mapToLong(ResourcesMXBean.Entry::pinnedBytes).sum();
        report.key("resources", all).key("open_resources", entries.size()).key("pinned_bytes", pinned);
        report.row(entries.size() + " entries, " + Units.size(pinned) + " pinned");
    }

    private static JsonObject json(ResourcesMXBean.Entry entry) {
        JsonObject json = new JsonObject();
        json.addProperty("id", entry.id());
        json.addProperty("depth", entry.depth());
        json.addProperty("kind", entry.kind());
        json.addProperty("state", entry.state());
        json.addProperty("age_ms", entry.ageMillis());
        json.addProperty("pinned_bytes", entry.pinnedBytes());
        json.addProperty("detail", entry.detail());
        return json;
    }
}
