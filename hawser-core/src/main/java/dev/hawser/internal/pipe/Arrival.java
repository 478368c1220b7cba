package dev.hawser.internal.pipe;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A client that a listener has admitted, and whose socket waits to be told its loop: a queue pair stays for life on the loop
 * that creates it. The listener's node owns it until then.
 */
public final class Arrival extends Owner {
    private final NodeServices listening;
    private final ListeningPort port;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final HandleOwner<StreamSocket> socket;

    /** Null for a client that speaks plain TCP. */
    private final @Nullable Negotiated negotiated;

    private final byte[] heard;

    /** Whether a client that seems to speak plain TCP may be one whose hello is late. */
    private final boolean screened;

    private final Runnable settled;
    private final Runnable ended;

    /** Whether {@link #open} or the release has taken on the duty to run those two. */
    private final AtomicBoolean claimed = new AtomicBoolean();

    /** {@code settled} is run when the handshake is over, and {@code ended} when the connection is. */
    Arrival(
            NodeServices listening,
            ListeningPort port,
            InetSocketAddress local,
            HandleOwner<StreamSocket> socket,
            @Nullable Negotiated negotiated,
            byte[] heard,
            boolean screened,
            Runnable settled,
            Runnable ended) {
        super(port.loop(), "arrival");
        this.listening = listening;
        this.port = port;
        this.local = local;
        this.remote = socket.handle().remoteAddress();
        this.socket = socket;
        this.negotiated = negotiated;
        this.heard = heard;
        this.screened = screened;
        this.settled = settled;
        this.ended = ended;
    }

    public InetSocketAddress localAddress() {
        return local;
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    /** Makes a pipe of it, on the target's thread. */
    public Pipe.Attempt open(PipeHost target, Pipe.Events events) {
        try {
            if (!claimed.compareAndSet(false, true)) {
                events.onFailed(new HawserException.Closed("the listener's event loop has shut down", null));
                return () -> {};
            }
            return negotiated == null ? openPlain(target.services(), events) : openLink(negotiated, target.services(), events);
        } finally {
            close();
        }
    }

    @Override
    protected void release() {
        if (claimed.compareAndSet(false, true)) {
            settled.run();
            ended.run();
        }
    }

    @Override
    protected String detail() {
        return "from " + Addresses.format(remote);
    }

    private Pipe.Attempt openPlain(NodeServices target, Pipe.Events events) {
        SocketPipe pipe = new SocketPipe(target.firstLoop(), local, remote, events);
        settled.run();
        if (screened) {
            pipe.screen((client, untouched) -> {
                if (untouched) {
                    port.takeBack(client);
                }
                return untouched;
            });
        }
        pipe.open(target.links(), socket, heard);
        pipe.whenClosed(ended);
        return pipe::abort;
    }

    /** The link is listed with the listener's node, since that is where its client comes back for a new socket. */
    private Pipe.Attempt openLink(Negotiated agreed, NodeServices target, Pipe.Events events) {
        LoopResources resources = target.firstLoop();
        long deadlineNs = resources.loop().tick()
                + agreed.options().get(Option.HANDSHAKE_TIMEOUT).toNanos();
        ConnectionState.Opening opening = new ConnectionState.Opening() {
            @Override
            public void opened(ConnectionState connection) {
                settled.run();
                connection.whenClosed(ended);
                LinkPipe.open(connection, events);
            }

            @Override
            public void failed(HawserException error) {
                settled.run();
                ended.run();
                loop().execute(() -> port.report(error, false));
                events.onFailed(error);
            }
        };
        Optional<ConnectionState> connection =
                new HandshakeResult(agreed, socket, deadlineNs).connect(listening, resources, target.links(), List.of(), opening);
        return () -> connection.ifPresent(opened -> opened.handle().abort());
    }
}
