package dev.hawser.internal.pipe;

import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.ControlCodec;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds out what a server is that has not answered a hello in time. Silence does not tell, since a Hawser server may only
 * be paused. So this shuts the socket's output: an ordinary server then hangs up, whereas a Hawser server first answers the
 * hello. Only a server that does neither by the deadline is judged by its silence.
 */
final class SilenceProbe extends Owner {
    enum Finding {
        HAWSER,
        ORDINARY,
        /** The probe was closed before it knew. */
        NONE
    }

    private final LoopResources resources;
    private @Nullable HandleOwner<StreamSocket> socket;
    private @Nullable Chunk in;
    private int filled;
    private Finding finding = Finding.NONE;

    SilenceProbe(LoopResources resources) {
        super(resources.loop(), "probe");
        this.resources = resources;
    }

    /** Joins an owner and takes over the server's socket. {@code next} is told once that socket is closed. */
    void start(Owner parent, PlainPeerPolicy.PlainPeer server, long timeoutNs, Consumer<Finding> next) {
        if (!parent.tryAdopt(this)) {
            next.accept(Finding.NONE);
            return;
        }
        whenClosed(() -> next.accept(finding));
        guarded(() -> ask(server, timeoutNs));
    }

    @Override
    protected void stop() {
        if (socket != null) {
            PipeDial.resetOnClose(socket);
        }
    }

    @Override
    protected void release() {
        if (in != null) {
            in.release();
            in = null;
        }
    }

    private void ask(PlainPeerPolicy.PlainPeer server, long timeoutNs) {
        try {
            socket = server.socket().passTo(this);
            if (socket == null) {
                throw HandleOwner.socketGone();
            }
            in = resources.pool().take(Pool.SMALL);
            filled = server.heard().length;
            in.memory().copyFrom(MemorySegment.ofArray(server.heard()));
            socket.watch(Poller.READABLE, _ -> guarded(this::read));
        } catch (FabricException _) {
            // A new dial meets the same shortage, and reports it.
            conclude(Finding.HAWSER);
            return;
        }
        timer(this::onDeadline).after(timeoutNs);
        try {
            // A server that has begun to answer needs no prompt.
            if (filled == 0) {
                socket.handle().shutdownOutput();
            }
        } catch (FabricException _) {
            // The server has hung up, which the next read shows.
        }
    }

    private void onDeadline() {
        read();
        conclude(Finding.ORDINARY);
    }

    private void read() {
        MemorySegment memory = Objects.requireNonNull(in).memory();
        try {
            int count =
                    Objects.requireNonNull(socket).handle().read(memory, filled, ControlCodec.MAGIC_LENGTH - filled);
            filled += Math.max(count, 0);
            if (count < 0 || !ControlCodec.startsWithMagic(memory, filled)) {
                conclude(Finding.ORDINARY);
            } else if (filled == ControlCodec.MAGIC_LENGTH) {
                conclude(Finding.HAWSER);
            }
        } catch (FabricException _) {
            conclude(Finding.ORDINARY);
        }
    }

    private void conclude(Finding found) {
        if (isOpen()) {
            finding = found;
            close();
        }
    }
}
