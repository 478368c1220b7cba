package dev.hawser.internal.client;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.handshake.ConnectAttempt;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.CallerHandle;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a client connected to one address. It owns the dial, the connection that takes calls, and earlier connections whose server is still answering. Runs on the client's loop.
 */
final class Server extends Owner {
    private static final long IDLE_CHECK_NS = 1_000_000_000;

    private final ClientState client;
    private final InetSocketAddress address;
    private final Backoff backoff;
    private final Timer redial = timer(this::dial);
    private final Timer idleCheck = timer(this::closeIfIdle);
    private final Set<Connection> connections = new HashSet<>();
    private @Nullable Connection usable;
    private boolean retired;

    Server(ClientState client, InetSocketAddress address) {
        super(client.loop(), "server");
        this.client = client;
        this.address = address;
        this.backoff = Backoff.forLinks(client.node.firstLoop());
    }

    /** Returns the connection that takes calls, if there is one. */
    @Nullable
    Connection usable() {
        return usable;
    }

    void dial() {
        var _ = ConnectAttempt.start(client.node, this, address, client.options)
                .whenComplete((connection, error) -> client.post(() -> {
                    if (connection != null) {
                        probe(connection);
                    } else {
                        onDown(error);
                    }
                }));
    }

    /** The address is no longer the name's. Closes once the open calls have ended. */
    void retire() {
        retired = true;
        redial.cancel();
        idleCheck.after(IDLE_CHECK_NS);
    }

    @Override
    protected String state() {
        return !isOpen() ? "closing" : retired ? "retired" : usable != null ? "up" : "connecting";
    }

    @Override
    protected String detail() {
        return Addresses.format(address);
    }

    /**
     * Waits for one round trip before any call goes. A server that stops in the middle of its handshake can only drop the socket, and a call on that would have no known outcome. No lease has the id 0, so the expected answer is a denial.
     */
    private void probe(Connection connection) {
        connections.add(connection);
        var _ = connection.closed().whenComplete((_, _) -> client.post(() -> connections.remove(connection)));
        var _ = connection
                .keepAliveAsync(0, client.options.get(Option.HANDSHAKE_TIMEOUT))
                .whenComplete((_, error) -> client.post(() -> {
                    if (error == null || error instanceof HawserException.Denied) {
                        onUp(connection);
                    } else {
                        connection.abort();
                        onDown(error);
                    }
                }));
    }

    private void onUp(Connection connection) {
        usable = connection;
        backoff.gained();
        client.onChange(null);
        var _ = ((CallerHandle) connection)
                .callsEnded()
                .thenAccept(reason -> client.post(() -> {
                    // Coming up does not show that a server works, but an answered call does.
                    if (connection.count(Counter.CALLS_ENDED) > connection.count(Counter.CALL_ERRORS)) {
                        backoff.reset();
                    }
                    backoff.lost();
                    usable = null;
                    onDown(reason);
                    idleCheck.noLaterThan(loop().nowNs() + IDLE_CHECK_NS);
                }));
    }

    private void onDown(@Nullable Throwable error) {
        if (isOpen() && !retired) {
            redial.after(backoff.nextNs());
            client.onChange(
                    error instanceof HawserException failure
                            ? failure
                            : Failures.internal(detail(), Objects.requireNonNull(error)));
        }
    }

    /** Closes the connections that will get no more calls and have none open. */
    private void closeIfIdle() {
        boolean busy = false;
        for (Connection connection : connections) {
            if (retired || ((CallerHandle) connection).callsEnded().isDone()) {
                if (((CallerHandle) connection).openCalls() == 0) {
                    var _ = connection.closeAsync();
                } else {
                    busy = true;
                }
            }
        }
        if (busy) {
            idleCheck.after(IDLE_CHECK_NS);
        } else if (retired) {
            close();
        }
    }
}
