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
 * Keeps a channel's close pending until the peer has confirmed what was written. With a socket, the kernel delivers the
 * remaining bytes, even after the process exits; here the process must do so itself. Netty passes the rest of its
 * close, which completes the futures, to this executor, as it does for {@code SO_LINGER}. Used only on the channel's
 * event loop.
 */
final class Linger implements Executor {
    /**
     * How long the flushed writes may wait, counted from when the pipe began to refuse them. A socket's send
     * buffer would accept a write that is flushed just before a close, but here that write may first need a
     * grant from the peer.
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
        // Deferred, because a promise's listener may have called close in the middle of a write.
        engine.enqueue(this::advance);
        try {
            timer = channel.eventLoop()
                    .schedule(this::closePipe, writesEndNs - engine.host.tick(), TimeUnit.NANOSECONDS);
        } catch (RejectedExecutionException _) {
            // The loop is ending, and calls advance after each turn.
        }
    }

    /**
     * Takes the next step that is due: going on with the flushed writes, closing the pipe, or finishing Netty's close.
     */
    void advance() {
        if (writing && (engine.host.tick() - writesEndNs >= 0 || !outbound.writeBacklog())) {
            closePipe();
        } else if (!writing && !pipe.needsLinger() && engine.lingering.remove(this)) {
            Objects.requireNonNull(restOfClose).run();
            // Netty fails the remaining writes and fires channelInactive in a task, and a loop that has shut down
            // rejects tasks.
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
