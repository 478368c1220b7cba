package dev.hawser.netty;

import dev.hawser.Options;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A group of Hawser's event loops for a framework to run on: one daemon thread for each CPU, started when it is first used. Thread-safe. */
public final class HawserLoops implements AutoCloseable {
    private static final long SHUTDOWN_S = 15;

    private static @Nullable HawserLoops shared;

    private final HawserIoHandlerFactory factory;
    private final EventLoopGroup group;
    private final boolean lasts;

    private HawserLoops(Options options, boolean lasts) {
        this.factory = HawserIoHandler.newFactory(options);
        this.group = new MultiThreadIoEventLoopGroup(
                Runtime.getRuntime().availableProcessors(), new DefaultThreadFactory("hawser-netty", true), factory);
        this.lasts = lasts;
    }

    /** Returns the loops that last as long as the process. Their options come from the system properties and the environment. */
    public static synchronized HawserLoops shared() {
        if (shared == null) {
            shared = new HawserLoops(Options.defaults(), true);
        }
        return shared;
    }

    /** Returns loops of their own, which the caller must close. */
    public static HawserLoops open(Options options) {
        return new HawserLoops(options, false);
    }

    public EventLoopGroup group() {
        return group;
    }

    /** Returns what has their counters and their ledger. */
    public HawserIoHandlerFactory factory() {
        return factory;
    }

    /** Closes the channels, and waits up to a minute for the loops to end. It does nothing to the shared loops. */
    @Override
    public void close() {
        if (!lasts) {
            group.shutdownGracefully(0, SHUTDOWN_S, TimeUnit.SECONDS).awaitUninterruptibly(1, TimeUnit.MINUTES);
        }
    }
}
