package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.internal.connection.Farewells;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.net.InetSocketAddress;
import java.util.Optional;

/** The server's side: waits for a hello, decides whether to admit the client, and answers. */
final class Welcome extends Greeting {
    private final Acceptor acceptor;
    private final Host host;
    private final String peer;

    Welcome(Acceptor acceptor, Host host, Site site, Options options, InetSocketAddress remote) {
        super(site, "handshake", options);
        this.acceptor = acceptor;
        this.host = host;
        this.peer = Addresses.format(remote);
    }

    /** Takes over a socket from the listener. */
    void start(Held<StreamSocket> socket) {
        reportWhenClosed();
        begin();
        socket.moveTo(this);
        try {
            converse(socket);
        } catch (FabricException e) {
            fail(Failures.opening("could not take the connection from " + peer, e));
        }
    }

    @Override
    String peer() {
        return peer;
    }

    @Override
    void onControl(Control control) throws Violation, FabricException {
        if (!(control instanceof Control.Hello hello)) {
            throw new Violation("it did not begin with a hello");
        }
        Terms terms = terms(false, Terms.hello(options, host.nodeId()), hello);
        Optional<String> ruledOut = terms.rdmaRuledOut();
        Optional<String> refusal = acceptor.refusal();
        if (terms.rdmaRequired() && ruledOut.isPresent()) {
            refuse(Control.Cause.RDMA_UNAVAILABLE, ruledOut.get(), Farewells.noRdma(peer, ruledOut.get()));
        } else if (refusal.isPresent()) {
            refuse(
                    Control.Cause.REFUSED,
                    refusal.get(),
                    new HawserException.Limit(peer + " was refused: " + refusal.get(), null));
        } else {
            send(terms.own(), () -> {
                if (handOver(acceptor, new Link(host.nextSite(), terms, deadlineNs, acceptor.opening()))) {
                    acceptor.upgrading();
                }
            });
        }
    }

    @Override
    void failed(HawserException error) {
        acceptor.report(error);
    }
}
