package dev.hawser.cli;

import dev.hawser.Node;
import dev.hawser.Resource;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Reads what a node has open. */
final class Ledger {
    private Ledger() {}

    static List<Resource> entries(Node node) {
        return node.resources().stream()
                .flatMap(root -> root.flatten().stream())
                .toList();
    }

    static String summary(List<Resource> entries) {
        Map<String, Integer> kinds = new TreeMap<>();
        entries.forEach(entry -> kinds.merge(entry.kind(), 1, Integer::sum));
        return kinds.entrySet().stream()
                .map(kind -> kind.getValue() + " " + kind.getKey())
                .collect(Collectors.joining(", "));
    }

    /** Closes the node, and reports whatever it still lists. */
    static void closeAndReport(Node node, Report report) {
        node.close();
        List<Resource> left = entries(node);
        report.stillOpen(left.size(), summary(left));
    }
}
