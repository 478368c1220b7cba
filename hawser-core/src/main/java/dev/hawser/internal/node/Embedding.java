package dev.hawser.internal.node;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.inspect.Inspection;
import dev.hawser.internal.loop.IdleStrategy;
import dev.hawser.internal.text.Units;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Opens nodes of one loop each, for threads that another library owns. The nodes close independently, but otherwise act
 * like the loops of one node: they share the budgets for pinned memory and for messages, and are assigned CPUs and
 * completion vectors round-robin. Thread-safe.
 */
public final class Embedding {
    /**
     * A node, and how to drive its loop.
     *
     * @param cpu where its thread should run, or -1
     */
    public record Embedded(Node node, NodeServices services, IdleStrategy pacer, int cpu) {}

    private final Options options;
    private final Fabric fabric;
    private final Root.Budgets budgets;
    private final AtomicInteger opened = new AtomicInteger();

    public Embedding(Options options) {
        if (options.get(Option.LOOPS) != 1) {
            throw new IllegalArgumentException("option loops does not apply here: each event loop is one");
        }
        this.options = options;
        this.fabric = Nodes.hostFabric(options);
        this.budgets = Root.Budgets.of(fabric, options);
    }

    public Embedded open() throws HawserException {
        int index = opened.getAndIncrement();
        List<Integer> cpus = Units.numbers(options.get(Option.LOOP_CPUS)).orElseThrow();
        Root root = Root.open(fabric, options, budgets, index);
        Nodes.watchOrAbandon(root);
        Inspection.watch(root, options, true);
        return new Embedded(
                new NodeHandle(root, options, List.of()),
                root,
                new IdleStrategy(root.loop(), Nodes.spinNs(fabric, options)),
                cpus.isEmpty() ? -1 : cpus.get(index % cpus.size()));
    }
}
