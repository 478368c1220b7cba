package dev.hawser.internal.fabric.nio;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The base of connected and listening sockets: registration with the poller, closing, and translating exceptions to
 * Linux error numbers.
 */
abstract class NioChannel<C extends SelectableChannel> implements Pollable {
    /** The JDK gives no error number, only the system's message text. */
    private static final Map<String, Integer> ERRNOS = Map.of(
            "connection refused",
            Errno.ECONNREFUSED,
            "connection reset",
            Errno.ECONNRESET,
            "broken pipe",
            Errno.EPIPE,
            "timed out",
            Errno.ETIMEDOUT,
            "already in use",
            Errno.EADDRINUSE,
            "assign requested address",
            Errno.EADDRNOTAVAIL,
            "too many open files",
            Errno.EMFILE,
            "network is unreachable",
            Errno.ENETUNREACH,
            "no route to host",
            Errno.EHOSTUNREACH,
            "permission denied",
            Errno.EACCES);

    final C channel;

    NioChannel(C channel) {
        this.channel = channel;
    }

    /** Returns the selector's operations for a poller's events. */
    abstract int operations(int events);

    static FabricException failure(String call, Exception error) {
        String message =
                Objects.requireNonNullElse(error.getMessage(), error.getClass().getSimpleName());
        return ERRNOS.entrySet().stream()
                .filter(known -> message.toLowerCase(Locale.ROOT).contains(known.getKey()))
                .findFirst()
                .map(known -> new FabricException(call, known.getValue()))
                .orElseGet(() -> new FabricException(call, Errno.EIO, message));
    }

    /** Closes a channel that could not be set up, and returns the failure. */
    static FabricException abandon(@Nullable SelectableChannel channel, String call, Exception error) {
        FabricException failure = failure(call, error);
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException also) {
            failure.addSuppressed(also);
        }
        return failure;
    }

    @Override
    public final void close() throws FabricException {
        try {
            channel.close();
        } catch (IOException e) {
            throw failure("close", e);
        }
    }
}
