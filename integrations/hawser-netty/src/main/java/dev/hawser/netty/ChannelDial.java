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

/** Connects a channel. A server that turns out not to speak Hawser has heard a hello, so it is dialled again. */
final class ChannelDial implements Pipe.Attempt {
    private static final long LONGEST_PROBE_NS = 15_000_000_000L;
    private static final long SHORTEST_DIAL_NS = 10_000_000;

    private final EngineHandler engine;
    private final InetSocketAddress target;
    private final @Nullable InetSocketAddress from;
    private final Options options;
    private final long plainPatienceNs;
    private final Pipe.Events events;
    private final long deadlineNs;
    private Pipe.Attempt current = () -> {};

    /** The settings must have been fixed. */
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
        } else {
            // A second dial needs its share of the time.
            dial(Math.min(plainPatienceNs, leftNs() / 2), this::onNoHello);
        }
        // As with a socket, the system is connecting by the time this returns.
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

    private long leftNs() {
        return Math.max(SHORTEST_DIAL_NS, deadlineNs - engine.host.tick());
    }

    private void onNoHello(PlainSocket server) {
        // The local port may be a fixed one, which the next dial needs.
        server.resetOnClose();
        if (server.wasSilent()) {
            current = server::close;
            new SilenceProbe(server)
                    .start(Math.min(leftNs() / 2, LONGEST_PROBE_NS), finding -> onProbed(server, finding));
        } else {
            // A hang-up is not remembered: a Hawser server that is stopping hangs up too, and finding out again is
            // quick.
            dialPlain(!server.hasHungUp());
        }
    }

    private void onProbed(PlainSocket server, SilenceProbe.Finding finding) {
        switch (finding) {
            // Silence no longer counts, but the magic may have been a slow echo of this end's own.
            case HAWSER -> dial(2 * leftNs(), this::onNoHello);
            case ORDINARY -> dialPlain(true);
            case NONE ->
                events.onFailed(new HawserException.Closed(
                        "the handshake with " + server.peer() + " was closed by this end", null));
        }
    }

    private void dialPlain(boolean remember) {
        if (remember) {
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
