package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.util.List;
import java.util.Optional;

/** A socket whose two ends have admitted each other, and what they negotiated. */
public record HandshakeResult(Negotiated negotiated, HandleOwner<StreamSocket> socket, long deadlineNs) {
    /**
     * Starts a connection on the socket, on the given loop and under {@code parent}. {@code opening} receives the
     * outcome, even if {@code parent} is closing.
     *
     * @param routes the addresses that a client dials for a new TCP socket if this one dies
     */
    public Optional<ConnectionState> connect(
            NodeServices node,
            LoopResources resources,
            Owner parent,
            List<Redial.Route> routes,
            ConnectionState.Opening opening) {
        ConnectionState connection = new ConnectionState(resources, negotiated, deadlineNs, opening);
        if (!parent.tryAdopt(connection)) {
            opening.failed(new HawserException.Closed(
                    "the handshake with " + Addresses.format(negotiated.remote()) + " was closed by this end", null));
            return Optional.empty();
        }
        if (negotiated.client()) {
            connection.onSocketLost(new Redial(connection, resources, negotiated, routes)::start);
        } else {
            node.resumable().put(negotiated.id(), connection);
            connection.whenClosed(() -> node.resumable().remove(negotiated.id()));
        }
        connection.start(socket);
        return Optional.of(connection);
    }
}
