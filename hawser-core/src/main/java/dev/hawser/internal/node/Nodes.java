package dev.hawser.internal.node;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;

/** Opens nodes on this host. */
public final class Nodes {
    private Nodes() {}

    public static Node open(Options options) throws HawserException {
        throw new HawserException.Limit("this build has no engine", null);
    }
}
