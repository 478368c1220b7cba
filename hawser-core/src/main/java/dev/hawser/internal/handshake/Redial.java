package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.wire.Control;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Dials a new TCP socket for a client whose connection survives on RDMA alone. It runs on the connection's loop. */
public final class Redial implements ClientHandshake.Caller {
    /** An address to dial, and the local address to dial from. */
    public record Route(InetSocketAddress remote, @Nullable InetAddress from) {}

    private final ConnectionState connection;
    private final LoopResources resources;
    private final Negotiated negotiated;
    private final List<Route> targets;
    private final Timer timer;
    private final Backoff backoff;
    private int attempts;

    Redial(ConnectionState connection, LoopResources resources, Negotiated negotiated, List<Route> targets) {
        this.connection = connection;
        this.resources = resources;
        this.negotiated = negotiated;
        this.targets = targets;
        this.timer = connection.timer(this::dial);
        this.backoff = Backoff.forPaths(resources);
    }

    void start() {
        backoff.lost();
        timer.after(backoff.nextNs());
    }

    @Override
    public void succeeded(HandshakeResult handshake) {
        backoff.gained();
        connection.resume(handshake.socket(), handshake.negotiated());
    }

    @Override
    public void failed(HawserException error) {
        if (connection.phase().carriesData()) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "no new socket yet: " + error.getMessage());
            timer.after(backoff.nextNs());
        }
    }

    private void dial() {
        if (connection.phase().carriesData()) {
            Route target = targets.get(++attempts % targets.size());
            Options options = negotiated.options().toBuilder()
                    .set(Option.HANDSHAKE_TIMEOUT, negotiated.options().get(Option.UPGRADE_TIMEOUT))
                    .build();
            Identity identity = new Identity(
                    options, negotiated.own().link(), negotiated.own().incarnation(), negotiated.rails());
            Control.Hello hello = Hellos.resuming(resources, identity, attempts, negotiated.id());
            ClientHandshake dial =
                    new ClientHandshake(resources, target.remote(), target.from(), identity, hello, this);
            dial.resume(negotiated.security());
            dial.start(connection);
        }
    }
}
