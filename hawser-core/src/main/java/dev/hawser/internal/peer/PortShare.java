package dev.hawser.internal.peer;

import dev.hawser.HawserException;
import dev.hawser.Peer;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PortHandler;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One link's share of a listening port, which several links may use. The share is the link's child, so it is released
 * however the link ends. The port closes when its last share is released.
 */
final class PortShare extends Owner {
    private final NodeServices node;
    private final Owner ports;
    private final InetSocketAddress address;
    private final PortHandler handler;
    private final Consumer<Peer.Event> events;
    private final Backoff backoff;
    private final Timer retry = timer(this::take);
    private volatile @Nullable ListeningPort port;

    PortShare(
            NodeServices node,
            Owner ports,
            InetSocketAddress address,
            PortHandler handler,
            Consumer<Peer.Event> events) {
        super(ports.loop(), "port-hold");
        this.node = node;
        this.ports = ports;
        this.address = address;
        this.handler = handler;
        this.events = events;
        this.backoff = Backoff.forLinks(node.firstLoop());
    }

    /** Registers the link with the port for this address, binding the port if necessary. Retries until that works. */
    void take() {
        Identity identity = handler.identity();
        try {
            Optional<ListeningPort> shared = ports.children(ListeningPort.class).stream()
                    .filter(open -> open.isOpen() && open.address().equals(address))
                    .findFirst();
            ListeningPort found =
                    shared.isPresent() ? shared.get() : ListeningPort.bind(node, ports, address, identity.options());
            if (!found.addHandler(identity.link(), handler)) {
                throw new HawserException.Refused(
                        "another link named '" + identity.link() + "' is on " + Addresses.format(address), null);
            }
            port = found;
        } catch (HawserException e) {
            retryAfter(e);
        } catch (RuntimeException | Error e) {
            crash(e);
        }
    }

    /** Retries instead of closing, which would leave the link without a port for good. */
    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, after which a link's port is bound again", error);
        if (isOpen() && port == null) {
            retryAfter(Failures.internal("listening on " + detail(), error));
        }
    }

    @Override
    protected void release() {
        ListeningPort held = port;
        if (held != null) {
            held.removeHandler(handler.identity().link(), handler);
        }
    }

    @Override
    protected String state() {
        return port == null ? "binding" : "held";
    }

    @Override
    protected String detail() {
        return Addresses.format(address);
    }

    private void retryAfter(HawserException cause) {
        long delayNs = backoff.nextNs();
        retry.after(delayNs);
        events.accept(new Peer.Retrying(cause, Duration.ofNanos(delayNs)));
    }
}
