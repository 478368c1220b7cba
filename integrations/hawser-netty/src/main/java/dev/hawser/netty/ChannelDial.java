package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.spi.eventloop.Pipe;
import dev.hawser.spi.eventloop.PlainSocket;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Connects a channel. If plain TCP is allowed and the server turns out not to speak Hawser, the first socket is
 * useless, because the server has received Hawser's hello on it. The server is then dialled again, without a hello. If plain TCP is not allowed, finding that out fails the connect.
 */
final class ChannelDial implements Pipe.Attempt {
    private static final long LONGEST_PROBE_NS = 15_000_000_000L;

    /** A client that may not go plain waits this long for a hello, before it asks what the server is. */
    private static final long SUSPICION_NS = 2_000_000_000L;

    private static final long SHORTEST_DIAL_NS = 10_000_000;

    private final EngineHandler engine;
    private final InetSocketAddress target;
    private final @Nullable InetSocketAddress from;
    private final Options options;
    private final long plainPatienceNs;
    private final Pipe.Events events;
    private final long deadlineNs;
    private Pipe.Attempt current = () -> {};

    /** {@link Settings#fix} must have been called on {@code settings}. */
    ChannelDial(
            EngineHandler engine,
            InetSocketAddress target,
            @Nullable InetSocketAddress from,
            Settings settings,
            Pipe.Events events) {
        this.engine = engine;
        this.target = target;
        this.from = from;
        this.options = settings.options();
        this.plainPatienceNs = settings.plainPatienceNs();
        this.events = events;
        this.deadlineNs =
                engine.host.tick() + options.get(Option.HANDSHAKE_TIMEOUT).toNanos();
    }

    void start() {
        if (plainPatienceNs == 0 || (plainPatienceNs > 0 && engine.plainServers.has(target, engine.host.tick()))) {
            dial(0, this::openPlain);
        } else if (!mayGoPlain()) {
            dial(SUSPICION_NS, this::onNoHello);
        } else {
            // Wait at most half of the remaining time for a hello, to leave time for a second dial.
            dial(Math.min(plainPatienceNs, leftNs() / 2), this::onNoHello);
        }
        // Run a turn now, so that the TCP connect has started when this returns, as on a socket channel.
        engine.host.turn(0);
    }

    @Override
    public void abandon() {
        current.abandon();
    }

    private void dial(long patienceNs, Consumer<PlainSocket> onPlainServer) {
        Options timed = options.toBuilder()
                .set(Option.HANDSHAKE_TIMEOUT, Duration.ofNanos(leftNs()))
                .build();
        current = engine.host.dial(target, from, timed, patienceNs, onPlainServer, events);
    }

    private boolean mayGoPlain() {
        return plainPatienceNs >= 0;
    }

    private long leftNs() {
        return Math.max(SHORTEST_DIAL_NS, deadlineNs - engine.host.tick());
    }

    private void onNoHello(PlainSocket server) {
        // A reset frees the local port at once. If the channel is bound, the next dial needs the same port.
        server.resetOnClose();
        if (server.wasSilent()) {
            current = server::close;
            new SilenceProbe(server)
                    .start(Math.min(leftNs() / 2, LONGEST_PROBE_NS), finding -> onProbed(server, finding));
        } else {
            // A server that hung up is not remembered as plain: a Hawser server that is stopping also hangs up, and
            // detecting a hang-up again is quick.
            dialPlain(server, !server.hasHungUp());
        }
    }

    private void onProbed(PlainSocket server, SilenceProbe.Finding finding) {
        switch (finding) {
            // The patience exceeds the deadline, so silence cannot trigger another probe. onNoHello is still needed:
            // the magic that the probe saw may have been a slow server's echo of this end's hello.
            case HAWSER -> dial(2 * leftNs(), this::onNoHello);
            case ORDINARY -> dialPlain(server, true);
            case SILENT -> {
                if (mayGoPlain()) {
                    dialPlain(server, true);
                } else {
                    dial(2 * leftNs(), this::onNoHello);
                }
            }
            case NONE ->
                events.onFailed(new HawserException.Closed(
                        "the handshake with " + server.peer() + " was closed by this end", null));
        }
    }

    private void dialPlain(PlainSocket server, boolean certain) {
        if (!mayGoPlain()) {
            String remedy =
                    "; to reach ordinary servers too, set the option plain-tcp to when-needed, as by -Dhawser.plain-tcp=when-needed";
            events.onFailed(
                    certain
                            ? new HawserException.Protocol(server.peer() + " does not speak Hawser" + remedy, null)
                            : new HawserException.Lost(
                                    server.peer()
                                            + " hung up on Hawser's hello, so it is stopping or does not speak Hawser"
                                            + remedy,
                                    null));
            return;
        }
        if (certain) {
            engine.plainServers.add(target, engine.host.tick());
        }
        dial(0, this::openPlain);
    }

    private void openPlain(PlainSocket server) {
        PlainPipe.LateHello forget = _ -> {
            engine.plainServers.remove(target);
            return false;
        };
        var _ = PlainPipe.open(server, events, plainPatienceNs > 0 ? forget : null);
    }
}
