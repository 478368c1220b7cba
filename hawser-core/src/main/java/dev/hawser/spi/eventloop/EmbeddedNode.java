package dev.hawser.spi.eventloop;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.loop.IdleStrategy;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.node.Embedding;
import dev.hawser.internal.node.ExternalOptions;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A node of one loop, for a thread that runs the loop's turns in between work of its own. Call its methods on that
 * thread, unless a method says otherwise.
 */
public final class EmbeddedNode {
    /** How often {@link #keepUp} runs a turn, so that a busy thread still sees credits and acknowledgements. */
    private static final long KEEP_UP_NS = 100_000;

    private static final long CLOSING_SLEEP_NS = 50_000_000;

    /** Opens the nodes for one group of threads. Thread-safe. */
    public static final class Factory {
        private final Embedding embedding;
        private final Options options;

        public Factory(Options given) {
            this.options = ExternalOptions.under(given);
            this.embedding = new Embedding(options);
        }

        public EmbeddedNode open() throws HawserException {
            return new EmbeddedNode(embedding.open(), options);
        }
    }

    private final Embedding.Embedded embedded;
    private final Options options;
    private final Loop loop;
    private final IdleStrategy idleStrategy;
    private final Signal wakeUp;
    private long lastTurnNs;
    private boolean shuttingDown;
    private long shutdownDeadlineNs;

    private EmbeddedNode(Embedding.Embedded embedded, Options options) {
        this.embedded = embedded;
        this.options = options;
        this.loop = embedded.services().firstLoop().loop();
        this.idleStrategy = embedded.pacer();
        this.wakeUp = new Signal(loop, () -> {});
    }

    /** Returns whether the options ask for a secret or TLS, and so rule out plain TCP. */
    public static boolean isProtected(Options options) {
        return Identity.isProtected(options);
    }

    /** Returns the node, for its ledger and its counters. Any thread may ask. */
    public Node node() {
        return embedded.node();
    }

    /** Returns the node's options. */
    public Options options() {
        return options;
    }

    /** Makes the calling thread this node's loop thread, unless it is already. */
    public void enter() {
        if (loop.inLoop()) {
            return;
        }
        loop.enter();
        try {
            if (embedded.cpu() >= 0) {
                loop.fabric().bindThread(embedded.cpu());
            }
        } catch (FabricException e) {
            loop.errors()
                    .warn(
                            "cpu",
                            "an event loop cannot run on CPU " + embedded.cpu() + " of the option loop-cpus: "
                                    + e.getMessage());
        }
    }

    /** Returns {@link System#nanoTime}, and updates the loop's cached time. */
    public long tick() {
        return loop.tick();
    }

    /** Runs a turn, which may begin by sleeping for at most {@code longestSleepNs}. Returns the amount of work done. */
    public int turn(long longestSleepNs) {
        int done = idleStrategy.turn(longestSleepNs);
        lastTurnNs = loop.lastReadNs();
        return done;
    }

    /** Runs a turn if the last one was a while ago. */
    public void keepUp() {
        if (loop.tick() - lastTurnNs > KEEP_UP_NS) {
            turn(0);
        }
    }

    /** Runs work between turns. What it throws is logged, so that the thread's other connections go on. */
    public void guarded(Runnable work) {
        try {
            work.run();
        } catch (Throwable e) {
            loop.uncaught(e);
        }
    }

    /** Sends what has been written, as far as the transports take it. */
    public void flush() {
        loop.flush();
    }

    /** From any thread: ends the current or the next sleep. */
    public void wakeUp() {
        wakeUp.raise();
    }

    /**
     * Starts to dial a resolved address, at the next turn.
     *
     * @param plainPatienceNs how long a silent server is given to show that it speaks Hawser. With 0, no hello is sent
     *     and every server is treated as plain. If negative, the dial fails on a server that does not speak Hawser.
     * @param onPlainServer called from within the engine with the socket of a server that does not speak Hawser. The
     *     socket is closed unless this callback opens it.
     */
    public Pipe.Attempt dial(
            InetSocketAddress remote,
            @Nullable InetSocketAddress from,
            Options dialOptions,
            long plainPatienceNs,
            Consumer<PlainSocket> onPlainServer,
            Pipe.Events events) {
        PipeDial dial = new PipeDial(services(), remote, from, dialOptions, events);
        dial.start(plainPatienceNs, onPlainServer);
        return dial;
    }

    /**
     * Listens on a resolved address. {@code plainPatienceNs} applies to clients as it does to the server in
     * {@link #dial}. {@code onArrival} is called from within the engine, so it must leave the real work until after
     * the turn.
     */
    public PipeListener listen(InetSocketAddress local, Options listenOptions, long plainPatienceNs, Runnable onArrival)
            throws HawserException {
        return PipeListenerState.open(services(), local, listenOptions, plainPatienceNs, onArrival);
    }

    /** Starts the node's close-timeout, unless it is running. All connections share this one deadline for delivery. */
    public void beginShutdown() {
        if (!shuttingDown) {
            shuttingDown = true;
            shutdownDeadlineNs = loop.tick() + options.get(Option.CLOSE_TIMEOUT).toNanos();
        }
    }

    /** Runs a turn of the shutdown. Past its deadline, this aborts every connection and logs what each has lost. */
    public void shutdownTurn() {
        loop.turn(CLOSING_SLEEP_NS);
        if (loop.nowNs() >= shutdownDeadlineNs) {
            long timeoutNs = options.get(Option.CLOSE_TIMEOUT).toNanos();
            services().links().children(ConnectionState.class).forEach(connection -> connection.giveUp(timeoutNs));
        }
    }

    /** Runs the shutdown's turns until everything has been released. */
    public void close() {
        enter();
        beginShutdown();
        var _ = node().closeAsync();
        while (!loop.isStopped()) {
            shutdownTurn();
        }
        loop.leave();
    }

    NodeServices services() {
        return embedded.services();
    }
}
