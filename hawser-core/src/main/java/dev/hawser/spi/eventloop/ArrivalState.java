package dev.hawser.spi.eventloop;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Owns an admitted client's socket until {@link #open} hands it to a pipe. */
final class ArrivalState extends Owner implements Arrival {
    private final NodeServices listenerNode;
    private final ListeningPort port;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final HandleOwner<StreamSocket> socket;

    /** Exactly one of {@code negotiated} and {@code plainPeer} is null. */
    private final @Nullable Negotiated negotiated;

    private final PlainPeerPolicy.@Nullable PlainPeer plainPeer;
    private final Runnable handshakeDone;
    private final Runnable connectionEnded;

    /**
     * Set by the first of {@link #open} and {@link #release}, which is then responsible for the two callbacks above.
     */
    private final AtomicBoolean claimed = new AtomicBoolean();

    /** {@code handshakeDone} is run when the handshake is over, and {@code connectionEnded} when the connection is. */
    ArrivalState(
            NodeServices listenerNode,
            ListeningPort port,
            InetSocketAddress local,
            HandleOwner<StreamSocket> socket,
            @Nullable Negotiated negotiated,
            PlainPeerPolicy.@Nullable PlainPeer plainPeer,
            Runnable handshakeDone,
            Runnable connectionEnded) {
        super(port.loop(), "arrival");
        this.listenerNode = listenerNode;
        this.port = port;
        this.local = local;
        this.remote = socket.handle().remoteAddress();
        this.socket = socket;
        this.negotiated = negotiated;
        this.plainPeer = plainPeer;
        this.handshakeDone = handshakeDone;
        this.connectionEnded = connectionEnded;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public Pipe.Attempt open(EmbeddedNode target, Pipe.Events events, Function<PlainSocket, Pipe.Attempt> plain) {
        try {
            if (!claimed.compareAndSet(false, true)) {
                events.onFailed(new HawserException.Closed("the listener's event loop has shut down", null));
                return () -> {};
            }
            return negotiated == null
                    ? openPlain(target.services(), plain)
                    : openConnection(negotiated, target.services(), events);
        } finally {
            close();
        }
    }

    @Override
    protected void release() {
        if (claimed.compareAndSet(false, true)) {
            handshakeDone.run();
            connectionEnded.run();
        }
    }

    @Override
    protected String detail() {
        return "from " + Addresses.format(remote);
    }

    private Pipe.Attempt openPlain(NodeServices target, Function<PlainSocket, Pipe.Attempt> plain) {
        PlainSocket client = new PlainSocket(target, Objects.requireNonNull(plainPeer), local, port);
        handshakeDone.run();
        try {
            return plain.apply(client);
        } finally {
            client.whenClosed(connectionEnded);
        }
    }

    /**
     * Opens the connection on {@code target}. It is registered as resumable with the listener's node, because that is
     * where the client dials for a new socket.
     */
    private Pipe.Attempt openConnection(Negotiated agreed, NodeServices target, Pipe.Events events) {
        LoopResources resources = target.firstLoop();
        long deadlineNs = resources.loop().tick()
                + agreed.options().get(Option.HANDSHAKE_TIMEOUT).toNanos();
        ConnectionState.Opening opening = new ConnectionState.Opening() {
            @Override
            public void opened(ConnectionState connection) {
                handshakeDone.run();
                connection.whenClosed(connectionEnded);
                ConnectionPipe.open(connection, events);
            }

            @Override
            public void failed(HawserException error) {
                handshakeDone.run();
                connectionEnded.run();
                loop().execute(() -> port.report(error, false));
                events.onFailed(error);
            }
        };
        Optional<ConnectionState> connection = new HandshakeResult(agreed, socket, deadlineNs)
                .connect(listenerNode, resources, target.links(), List.of(), opening);
        return () -> connection.ifPresent(opened -> opened.handle().abort());
    }
}
