package dev.hawser.internal.node;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.PolledNode;
import dev.hawser.WaitMode;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StandbyThread;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.internal.fabric.nio.NioFabric;
import dev.hawser.internal.inspect.Inspection;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.LoopThread;
import dev.hawser.internal.loop.Watchdog;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;

/** Opens nodes. */
public final class Nodes {
    private static final AtomicInteger OPENED = new AtomicInteger();

    private static volatile UnaryOperator<Node> decorator = UnaryOperator.identity();

    private Nodes() {}

    /** Passes every node that {@link #open} returns from now on through {@code next}, for the testkit's leak check. */
    public static void decorateWith(UnaryOperator<Node> next) {
        decorator = next;
    }

    /** Opens a node on this host, with a thread for each loop. */
    public static Node open(Options given) throws HawserException {
        Options options = ExternalOptions.under(given);
        NodeHandle node = start(hostFabric(options), options);
        Inspection.watch(node.root(), options, false);
        return decorator.apply(node);
    }

    /** Opens a node of one loop on this host, which the application polls. */
    public static PolledNode openPolled(Options given) throws HawserException {
        Options options = ExternalOptions.under(given);
        if (options.get(Option.LOOPS) != 1) {
            throw new IllegalArgumentException(
                    "option loops does not apply to a polled node: open one for each thread");
        }
        Root root = Root.open(hostFabric(options), options);
        watchOrAbandon(root);
        Inspection.watch(root, options, true);
        return new PolledNodeHandle(root, options);
    }

    /** Returns the Linux fabric if it is available, and otherwise the portable one. */
    public static Fabric hostFabric(Options options) {
        ErrorLog.prepare();
        if (!options.get(Option.NATIVE)) {
            return new NioFabric("the option native is false");
        }
        try {
            Fabric fabric = LinuxFabric.open();
            if (options.get(Option.TRANSPORT).allowsRdma()) {
                preloadVerbs(fabric);
            }
            return fabric;
        } catch (FabricException e) {
            return new NioFabric(String.valueOf(e.getMessage()));
        }
    }

    /** Opens a node on a fabric, with a thread for each loop. */
    public static Node threaded(Fabric fabric, Options options) throws HawserException {
        return start(fabric, options);
    }

    private static NodeHandle start(Fabric fabric, Options options) throws HawserException {
        Root root = Root.open(fabric, options);
        long spinNs = spinNs(fabric, options);
        String prefix = "hawser-loop-" + OPENED.incrementAndGet() + "-";
        List<Thread> threads = new ArrayList<>();
        try {
            watch(root);
            for (Loop loop : root.loops()) {
                threads.add(LoopThread.start(prefix + threads.size(), loop, spinNs));
            }
        } catch (OutOfMemoryError e) {
            abandon(root, root.loops().subList(threads.size(), root.loops().size()));
            throw new HawserException.Limit("could not start the node's threads: " + e.getMessage(), e);
        }
        NodeHandle node = new NodeHandle(root, options, threads);
        try {
            bind(root.loops(), Units.numbers(options.get(Option.LOOP_CPUS)).orElseThrow());
        } catch (HawserException e) {
            node.close();
            throw e;
        }
        return node;
    }

    /** Opens a node that starts no thread: the caller steps its loops. */
    public static DrivenNode driven(Fabric fabric, Options options) throws HawserException {
        Root root = Root.open(fabric, options);
        return new DrivenNode(new NodeHandle(root, options, List.of()), root.loops());
    }

    /** Starts the watchdog for a node without loop threads, and closes the node if the standby thread cannot start. */
    static void watchOrAbandon(Root root) throws HawserException {
        try {
            watch(root);
        } catch (OutOfMemoryError e) {
            abandon(root, root.loops());
            throw new HawserException.Limit("could not start the node's threads: " + e.getMessage(), e);
        }
    }

    /** Has the standby thread watch the node's loops until it has closed. */
    private static void watch(Root root) {
        for (Loop loop : root.loops()) {
            Watchdog watchdog = new Watchdog(loop);
            StandbyThread.add(watchdog);
            root.whenClosed(() -> StandbyThread.remove(watchdog));
        }
    }

    static long spinNs(Fabric fabric, Options options) {
        return switch (fabric.processors() == 1 ? WaitMode.SLEEP : options.get(Option.WAIT)) {
            case SLEEP -> 0;
            case ADAPTIVE -> options.get(Option.SPIN_TIME).toNanos();
            case SPIN -> Long.MAX_VALUE;
        };
    }

    private static void bind(List<Loop> loops, List<Integer> cpus) throws HawserException {
        for (int i = 0; i < loops.size() && !cpus.isEmpty(); i++) {
            Loop loop = loops.get(i);
            int cpu = cpus.get(i % cpus.size());
            CompletableFuture<Void> bound = new CompletableFuture<>();
            loop.execute(() -> {
                try {
                    loop.fabric().bindThread(cpu);
                    Failures.settle(bound, null);
                } catch (FabricException | RuntimeException | Error e) {
                    bound.completeExceptionally(e);
                }
            });
            if (!Failures.awaitUninterruptibly(bound, Failures.LOOP_GRACE_NS) || bound.isCompletedExceptionally()) {
                throw new HawserException.Refused(
                        "a loop cannot run on CPU " + cpu
                                + "; the option loop-cpus must name CPUs that this process may use",
                        bound.isDone() ? bound.exceptionNow() : null);
            }
        }
    }

    /**
     * Loads the verbs library now. That is slow in a cold JVM, and would otherwise hold up a loop and use up part of
     * the first handshake's timeout.
     */
    private static void preloadVerbs(Fabric fabric) {
        try {
            fabric.verbs().deviceNames();
        } catch (FabricException e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "RDMA is not available: " + e.getMessage());
        }
    }

    /** Closes a node that failed to start. The calling thread steps the loops that have no thread. */
    private static void abandon(Root root, List<Loop> threadless) {
        root.close();
        while (!threadless.stream().allMatch(Loop::isStopped)) {
            threadless.forEach(Loop::step);
        }
    }
}
