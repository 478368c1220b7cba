package dev.hawser.internal.handshake;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.loop.Loop;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Counts a listener's connections, and checks them against its limits. Used on the listener's loop. */
public final class ConnectionLimits {
    private final Loop loop;
    private final Options options;

    /** The live connections that came through the listener, accepted or not, by the client's address. */
    private final Map<InetAddress, Integer> byAddress = new HashMap<>();

    private int connections;

    public ConnectionLimits(Loop loop, Options options) {
        this.loop = loop;
        this.options = options;
    }

    /** Returns the reason if a limit rules out this client. {@code waiting} counts connections not yet accepted. */
    public Optional<String> refusal(InetAddress client, int waiting) {
        if (waiting >= options.get(Option.ACCEPT_QUEUE)) {
            return full(Option.ACCEPT_QUEUE, "are waiting for the server to accept them");
        }
        if (connections >= options.get(Option.MAX_CONNECTIONS)) {
            return full(Option.MAX_CONNECTIONS, "are open");
        }
        if (byAddress.getOrDefault(client, 0) >= options.get(Option.MAX_PER_ADDRESS)) {
            return full(Option.MAX_PER_ADDRESS, "are open from this address");
        }
        return Optional.empty();
    }

    /** Counts a connection. Run the result once, from any thread, when the connection has ended. */
    public Runnable enter(InetAddress client) {
        count(client, 1);
        return () -> loop.execute(() -> count(client, -1));
    }

    private Optional<String> full(Option<Integer> limit, String state) {
        return Optional.of(options.get(limit) + " connections " + state + " (its " + limit + ")");
    }

    private void count(InetAddress client, int change) {
        connections += change;
        if (byAddress.merge(client, change, Integer::sum) == 0) {
            byAddress.remove(client);
        }
    }
}
