package dev.hawser.internal.handshake;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One {@code connect} call: the handshake, then the connection's upgrade. The caller can cancel during either. */
public final class ConnectAttempt implements ClientHandshake.Caller, ConnectionState.Opening {
    private final NodeServices node;
    private final Owner parent;
    private final LoopResources resources;
    private final @Nullable InetAddress from;
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private Optional<ConnectionState> connection = Optional.empty();

    private ConnectAttempt(NodeServices node, Owner parent, Options options) {
        this.parent = parent;
        this.node = node;
        this.resources = node.nextLoop();
        this.from = Addresses.literal(options.get(Option.FROM)).orElse(null);
    }

    /** Starts from any thread. The dial and then the connection belong to {@code parent}. Cancelling the future abandons the attempt. */
    public static CompletableFuture<Connection> start(
            NodeServices node, Owner parent, InetSocketAddress target, Options options) {
        ConnectAttempt connect = new ConnectAttempt(node, parent, options);
        ClientHandshake dial = new ClientHandshake(
                connect.resources, target, connect.from, Identity.plain(options, node.incarnation()), connect);
        if (!dial.start(parent)) {
            return CompletableFuture.failedFuture(new HawserException.Closed("the node is closed", null));
        }
        var _ = connect.result.whenComplete((_, _) -> {
            if (connect.result.isCancelled()) {
                dial.loop().execute(() -> {
                    dial.close();
                    connect.connection.ifPresent(abandoned -> abandoned.handle().abort());
                });
            }
        });
        return connect.result;
    }

    @Override
    public void succeeded(HandshakeResult handshake) {
        connection = handshake.connect(
                node,
                resources,
                parent,
                List.of(new Redial.Route(handshake.negotiated().remote(), from)),
                this);
    }

    @Override
    public void opened(ConnectionState opened) {
        if (!result.complete(opened.handle())) {
            opened.handle().abort();
        }
    }

    @Override
    public void failed(HawserException error) {
        result.completeExceptionally(error);
    }
}
