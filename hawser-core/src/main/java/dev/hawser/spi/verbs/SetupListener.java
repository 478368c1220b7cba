package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ConnectionLimits;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.handshake.PortHandler;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** A TCP port whose clients become {@link SetupSocket}s, within a listener's limits. It runs on the first loop. */
public final class SetupListener {
    private final WireHost host;
    private final ListeningPort port;
    private final ConnectionLimits limits;
    private int handshakes;

    /** Binds a resolved address, on any thread. {@link #serve} must follow. */
    public SetupListener(WireHost host, InetSocketAddress local) throws HawserException {
        this.host = host;
        this.port = ListeningPort.bind(host.node, host.node.links(), local, host.options());
        this.limits = new ConnectionLimits(port.loop(), host.options());
    }

    public InetSocketAddress address() {
        return port.address();
    }

    /**
     * From any thread: puts {@code owner} in the ledger, makes it this port's owner, and starts accepting.
     *
     * @param waiting counts the connections that have finished their handshake and have not been accepted
     */
    public void serve(Entry owner, IntSupplier waiting, Consumer<SetupSocket> onClient) throws HawserException {
        port.serveAlone(host.node.links(), owner.owner, new PortHandler() {
            @Override
            public Identity identity() {
                return Identity.plain(host.options(), 0);
            }

            @Override
            public Optional<String> refusal(Negotiated negotiated) {
                return Optional.of("this port speaks another wire");
            }

            @Override
            public void admit(HandshakeResult result, Runnable done) {
                throw new IllegalStateException("no hello is read here");
            }

            @Override
            public Optional<PlainPeerPolicy> plainPeerPolicy() {
                return Optional.of(
                        new PlainPeerPolicy(0, client -> admitClient(client.socket(), waiting.getAsInt(), onClient)));
            }
        });
    }

    /**
     * Counts a client against the limits until {@code connection} has closed. When the client's handshake has ended,
     * call the result on this listener's loop with the failure, or with null after a success.
     */
    public Consumer<@Nullable HawserException> track(SetupSocket client, Entry connection) {
        Runnable handshakeEnded = port.upgrading();
        handshakes++;
        connection.whenClosed(limits.enter(client.remoteAddress().getAddress()));
        return failure -> {
            handshakes--;
            handshakeEnded.run();
            if (failure != null) {
                port.report(failure, false);
            }
        };
    }

    private void admitClient(HandleOwner<StreamSocket> socket, int waiting, Consumer<SetupSocket> onClient) {
        InetSocketAddress remote = socket.handle().remoteAddress();
        Optional<String> full = limits.refusal(remote.getAddress(), waiting + handshakes);
        try {
            if (full.isPresent()) {
                port.report(
                        new HawserException.Refused(Addresses.format(remote) + " was refused: " + full.get(), null),
                        false);
            } else {
                onClient.accept(new SetupSocket(socket));
            }
        } catch (FabricException e) {
            port.report(Failures.opening("could not take the connection from " + Addresses.format(remote), e), false);
        }
    }
}
