package dev.hawser.internal.pipe;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.Admission;
import dev.hawser.internal.handshake.Greeted;
import dev.hawser.internal.handshake.Host;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.Port;
import dev.hawser.internal.handshake.Strangers;
import dev.hawser.internal.handshake.Tenant;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** A listening port, and the owner of the clients that it has greeted and that its user has yet to take. */
public final class PipeListener extends Owner implements Evictable, Tenant {
    private final Host host;
    private final Port port;
    private final PipeTerms terms;
    private final Identity identity;
    private final Admission admission;
    private final Runnable onArrival;
    private final Queue<Arrival> arrivals = new ArrayDeque<>();

    private PipeListener(Host host, Port port, PipeTerms terms, Runnable onArrival) {
        super(port.loop(), "listener");
        this.host = host;
        this.port = port;
        this.terms = terms;
        this.identity = Identity.plain(terms.options(), host.incarnation());
        this.admission = new Admission(loop(), terms.options());
        this.onArrival = onArrival;
    }

    static PipeListener open(Host host, InetSocketAddress local, PipeTerms terms, Runnable onArrival)
            throws HawserException {
        Port port = Port.bind(host, host.links(), local, terms.options());
        PipeListener listener = new PipeListener(host, port, terms, onArrival);
        port.serveAlone(host.links(), listener);
        return listener;
    }

    public InetSocketAddress address() {
        return port.address();
    }

    public boolean hasArrivals() {
        return isOpen() && !arrivals.isEmpty();
    }

    /** Returns the next client, which from now on outlives the listener. The caller must open or abandon it. */
    public Arrival take() {
        Arrival next = arrivals.remove();
        next.moveTo(host.links());
        return next;
    }

    @Override
    public Identity identity() {
        return identity;
    }

    @Override
    public Optional<String> refusal(Terms agreed) {
        return admission.refusal(agreed.remote().getAddress(), arrivals.size());
    }

    @Override
    public void admit(Greeted greeted, Runnable done) {
        Terms agreed = greeted.terms();
        arrive(agreed.local(), greeted.socket(), agreed, new byte[0], done);
    }

    @Override
    public Optional<Strangers> strangers() {
        return terms.allowPlain()
                ? Optional.of(new Strangers(terms.plainAfterNs(), this::admitPlain))
                : Optional.empty();
    }

    @Override
    public void evict(String why) {
        close();
        onArrival.run();
    }

    @Override
    protected String detail() {
        return Addresses.format(address());
    }

    private void admitPlain(Strangers.Stranger stranger) {
        StreamSocket socket = stranger.socket().handle();
        String peer = Addresses.format(socket.remoteAddress());
        Optional<String> full = admission.refusal(socket.remoteAddress().getAddress(), arrivals.size());
        try {
            if (full.isPresent()) {
                port.report(new HawserException.Refused(peer + " was refused: " + full.get(), null), false);
            } else {
                arrive(socket.localAddress(), stranger.socket(), null, stranger.heard(), port.upgrading());
            }
        } catch (FabricException e) {
            port.report(Failures.opening("could not take the connection from " + peer, e), false);
        }
    }

    private void arrive(
            InetSocketAddress local,
            Held<StreamSocket> socket,
            @Nullable Terms agreed,
            byte[] heard,
            Runnable settled) {
        Runnable ended = admission.enter(socket.handle().remoteAddress().getAddress());
        Arrival arrival =
                adopt(new Arrival(host, port, local, socket, agreed, heard, terms.plainAfterNs() > 0, settled, ended));
        try {
            socket.passTo(arrival);
        } catch (FabricException e) {
            arrival.close();
            port.report(
                    Failures.opening(
                            "could not take the connection from " + Addresses.format(arrival.remoteAddress()), e),
                    false);
            return;
        }
        arrivals.add(arrival);
        onArrival.run();
    }
}
