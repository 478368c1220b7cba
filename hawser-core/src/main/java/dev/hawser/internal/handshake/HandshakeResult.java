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

/** A socket on which both ends have admitted each other, and what they settled. */
public record HandshakeResult(Negotiated negotiated, HandleOwner<StreamSocket> socket, long deadlineNs) {
    /**
     * Makes a connection of it, on the given loop and under the given owner. {@code opening} hears how that ends, even if
     * the owner is closing.
     *
     * @param routes where a client dials for a new TCP socket, should this one die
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
