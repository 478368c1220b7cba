package dev.hawser.internal.handshake;

import dev.hawser.AcceptFilter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Options;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/** A plain listener: its port, whom it admits, and the owner of the connections that await {@code accept}. */
public final class Acceptor extends Owner implements Evictable, Tenant {
    private final Host host;
    private final Identity identity;
    private final Admission admission;
    private final AcceptFilter filter;
    private final Port port;
    private final AcceptQueue queue;

    private int upgrading;

    private Acceptor(Host host, Options options, AcceptFilter filter, Port port) {
        super(port.loop(), "listener");
        this.host = host;
        this.identity = Identity.plain(options, host.incarnation());
        this.admission = new Admission(loop(), options);
        this.filter = filter;
        this.port = port;
        this.queue = new AcceptQueue(this, host.links(), port.address());
    }

    /** Binds a resolved address on the caller's thread, and starts accepting. */
    public static Listener open(Host host, InetSocketAddress local, Options options, AcceptFilter filter)
            throws HawserException {
        Port port = Port.bind(host, host.links(), local, options);
        Acceptor acceptor = new Acceptor(host, options, filter, port);
        port.serveAlone(host.links(), acceptor);
        return acceptor.queue;
    }

    @Override
    public AutoCloseable item() {
        return queue;
    }

    @Override
    public Identity identity() {
        return identity;
    }

    @Override
    public Optional<String> refusal(Terms terms) {
        Optional<String> full = admission.refusal(terms.remote().getAddress(), queue.waiting() + upgrading);
        if (full.isPresent()) {
            return full;
        }
        try {
            if (filter.admit(terms.remote(), terms.peer().name())) {
                return Optional.empty();
            }
        } catch (Throwable e) {
            loop().errors().report("an accept filter failed, which refuses its client", e);
        }
        return Optional.of("the server's accept filter does not admit this client");
    }

    @Override
    public void admit(Greeted greeted, Runnable done) {
        InetAddress client = greeted.terms().remote().getAddress();
        upgrading++;
        Link.Opening opening = new Link.Opening() {
            @Override
            public void opened(Link link) {
                upgraded(done);
                queue.add(link);
            }

            @Override
            public void failed(HawserException error) {
                upgraded(done);
                loop().execute(() -> port.report(error, false));
            }
        };
        greeted.connect(host, host.nextSite(), this, List.of(), opening)
                .ifPresent(link -> link.whenClosed(admission.enter(client)));
    }

    @Override
    public void evict(String why) {
        queue.shut(why);
        Evictable.super.evict(why);
    }

    @Override
    protected void stop() {
        queue.shut(AcceptQueue.CLOSED);
    }

    @Override
    protected String detail() {
        return Addresses.format(port.address());
    }

    private void upgraded(Runnable done) {
        loop().execute(() -> upgrading--);
        done.run();
    }
}
