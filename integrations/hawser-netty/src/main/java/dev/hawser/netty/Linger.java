package dev.hawser.netty;

import dev.hawser.spi.eventloop.Pipe;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A channel's close, until the peer has confirmed what was written. A socket leaves that to the system, which outlives the
 * process. Here Netty hands over the rest of its close, which completes the futures, as it does for {@code SO_LINGER}.
 * On the channel's event loop.
 */
final class Linger implements Executor {
    /**
     * A socket's buffer takes a write that is flushed just before a close. Here that write may first need a grant from the
     * peer, so it gets this long from when it was refused.
     */
    private static final long LAST_WRITES_NS = 1_000_000_000;

    private final EngineHandler engine;
    private final Channel channel;
    private final Pipe pipe;
    private final Outbound outbound;
    private final long writesEndNs;
    private @Nullable Runnable restOfClose;
    private @Nullable Future<?> timer;
    private boolean writing = true;

    Linger(EngineHandler engine, Channel channel, Pipe pipe, Outbound outbound) {
        this.engine = engine;
        this.channel = channel;
        this.pipe = pipe;
        this.outbound = outbound;
        this.writesEndNs = outbound.waitingSinceNs() + LAST_WRITES_NS;
    }

    @Override
    public void execute(Runnable rest) {
        restOfClose = rest;
        engine.lingering.add(this);
        if (!outbound.hasBacklog()) {
            closePipe();
            return;
        }
        // Not at once, since the close may have come from a listener in the middle of a write.
        engine.enqueue(this::advance);
        try {
            timer = channel.eventLoop()
                    .schedule(this::closePipe, writesEndNs - engine.host.tick(), TimeUnit.NANOSECONDS);
        } catch (RejectedExecutionException _) {
            // The loop is ending, and calls advance after each turn.
        }
    }

    /** Takes the next step that is due: going on with the flushed writes, closing the pipe, or finishing Netty's close. */
    void advance() {
        if (writing && (engine.host.tick() - writesEndNs >= 0 || !outbound.writeBacklog())) {
            closePipe();
        } else if (!writing && !pipe.needsLinger() && engine.lingering.remove(this)) {
            Objects.requireNonNull(restOfClose).run();
            // Netty leaves these two to a task, which a loop refuses once it has shut down.
            if (channel.eventLoop().isShutdown()) {
                outbound.failBacklog();
                channel.pipeline().fireChannelInactive();
            }
        }
    }

    private void closePipe() {
        if (writing) {
            writing = false;
            if (timer != null) {
                timer.cancel(false);
            }
            outbound.stop();
            pipe.close();
            pipe.whenClosed(() -> engine.enqueue(this::advance));
        }
    }
}
