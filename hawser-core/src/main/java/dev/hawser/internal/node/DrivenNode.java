package dev.hawser.internal.node;

import dev.hawser.Node;
import dev.hawser.internal.loop.Loop;
import java.util.List;

/** A node, and the loops that its creator has to {@linkplain Loop#step step}. */
public record DrivenNode(Node node, List<Loop> loops) {}
