package dev.hawser.tests.support;

import dev.hawser.Node;
import dev.hawser.Resource;
import java.util.List;

/** Reads what a node has open. */
public final class Ledger {
    private Ledger() {}

    public static List<String> kinds(Node node) {
        return node.resources().stream()
                .flatMap(root -> root.flatten().stream())
                .map(Resource::kind)
                .toList();
    }
}
