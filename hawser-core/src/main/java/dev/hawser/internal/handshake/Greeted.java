package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.util.List;
import java.util.Optional;

/** A socket on which both ends have admitted each other, and what they settled. */
public record Greeted(Terms terms, Held<StreamSocket> socket, long deadlineNs) {
    /**
     * Makes a connection of it, on the given loop and under the given owner. {@code opening} hears how that ends, even if
     * the owner is closing.
     *
     * @param routes where a client dials for a new TCP socket, should this one die
     */
    public Optional<Link> connect(
            Host host, Site site, Owner parent, List<Redial.Target> routes, Link.Opening opening) {
        Link link = new Link(site, terms, deadlineNs, opening);
        if (!parent.tryAdopt(link)) {
            opening.failed(new HawserException.Closed(
                    "the handshake with " + Addresses.format(terms.remote()) + " was closed by this end", null));
            return Optional.empty();
        }
        if (terms.client()) {
            link.onSocketLost(new Redial(link, site, terms, routes)::start);
        } else {
            host.resumable().put(terms.id(), link);
            link.whenClosed(() -> host.resumable().remove(terms.id()));
        }
        link.start(socket);
        return Optional.of(link);
    }
}
