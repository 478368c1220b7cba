package dev.hawser.netty;

import dev.hawser.spi.eventloop.EmbeddedNode;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A channel's registration with an event loop. The engine's callbacks call {@link #wake}, and the loop then runs the
 * channel's work once the engine's turn is over. Used only on that event loop.
 */
final class Attachment implements IoHandle, Runnable {
    private static final IoEvent READY = new IoEvent() {};

    private final Channel channel;
    private final Runnable onReady;
    private @Nullable IoRegistration registration;
    private @Nullable EngineHandler handler;
    private boolean queued;

    Attachment(Channel channel, Runnable onReady) {
        this.channel = channel;
        this.onReady = onReady;
    }

    static boolean isCompatible(EventLoop loop) {
        return loop instanceof IoEventLoop io && io.isCompatible(Attachment.class);
    }

    /**
     * Registers with the channel's event loop.
     *
     * @param inUse whether the channel has a listener or a connection in the engine of its previous loop, and so cannot
     *     move to another
     */
    @SuppressWarnings("ReferenceEquality")
    void attach(boolean inUse) {
        IoRegistration added = ((IoEventLoop) channel.eventLoop())
                .register(this)
                .syncUninterruptibly()
                .getNow();
        EngineHandler next = added.attachment();
        if (inUse && handler != null && handler != next) {
            added.cancel();
            throw new IllegalStateException(
                    "a Hawser channel that is bound or connected cannot move to another event loop");
        }
        registration = added;
        handler = next;
        queued = false;
        wake();
    }

    void detach() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    EngineHandler engine() {
        return Objects.requireNonNull(handler);
    }

    EmbeddedNode host() {
        return engine().host;
    }

    /** Queues the channel's work to run after the engine's turn, unless it is queued already. */
    void wake() {
        if (!queued && registration != null) {
            queued = true;
            Objects.requireNonNull(handler).enqueue(this);
        }
    }

    @Override
    public void run() {
        queued = false;
        if (registration != null) {
            handle(registration, READY);
        }
    }

    @Override
    public void handle(IoRegistration from, IoEvent event) {
        try {
            onReady.run();
        } catch (Throwable e) {
            // If this reached the event loop, it would end every channel on that loop.
            channel.pipeline().fireExceptionCaught(Errors.ofThrown(e));
            close();
        }
    }

    @Override
    public void close() {
        channel.unsafe().close(channel.unsafe().voidPromise());
    }
}
