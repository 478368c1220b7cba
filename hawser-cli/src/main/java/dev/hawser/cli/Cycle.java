package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Transport;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** One connection of a soak: dials, sends a few messages of random sizes, and ends in one of several ways. */
final class Cycle {
    enum Ending {
        /** Gives up at some point of the handshake. */
        CANCEL,
        /** Aborts with traffic under way. */
        ABORT,
        /** Closes with echoes unread. */
        CLOSE_EARLY,
        /** Reads every echo, then closes. */
        CLOSE,
        /** Ends its output, reads to the server's clean end, then closes. */
        HALF_CLOSE
    }

    // These two limits keep a cycle's traffic well under the default window and send queue. That is needed because all
    // messages are sent before any echo is read.
    private static final int MOST_MESSAGES = 8;
    private static final int LARGEST_SIZE_BITS = 17;

    private final Node node;
    private final String address;
    private final Duration timeout;
    private final SplittableRandom random;

    /** How long the last handshake took. It scales the random pauses to this machine's speed. */
    private long handshakeNs;

    Cycle(Node node, String address, Duration timeout, SplittableRandom random) {
        this.node = node;
        this.address = address;
        this.timeout = timeout;
        this.random = random;
    }

    Ending pickEnding() {
        return Ending.values()[random.nextInt(Ending.values().length)];
    }

    /** Returns the transport, unless the attempt was given up. */
    Optional<Transport> run(Ending ending) throws IOException, InterruptedException {
        long startNs = System.nanoTime();
        CompletableFuture<Connection> attempt = node.connectAsync(address);
        if (ending == Ending.CANCEL) {
            pause();
            if (!attempt.cancel(false)) {
                Futures.await(attempt).abort();
            }
            return Optional.empty();
        }
        Connection connection = Futures.await(attempt);
        try {
            handshakeNs = System.nanoTime() - startNs;
            exchange(connection, ending);
            return Optional.of(connection.transport());
        } finally {
            connection.abort();
        }
    }

    private void exchange(Connection connection, Ending ending) throws IOException, InterruptedException {
        Echoes echoes = new Echoes(connection, timeout);
        Payload[] payloads = new Payload[random.nextInt(MOST_MESSAGES + 1)];
        for (int i = 0; i < payloads.length; i++) {
            int size = random.nextInt(1 << random.nextInt(LARGEST_SIZE_BITS + 1));
            payloads[i] = new Payload(Math.min(size, connection.maxMessageSize()), Payload.EVERY);
            var _ = echoes.send(payloads[i], i);
        }
        if (ending == Ending.HALF_CLOSE) {
            connection.shutdownOutput();
        }
        boolean early = ending == Ending.ABORT || ending == Ending.CLOSE_EARLY;
        int toRead = early ? random.nextInt(payloads.length + 1) : payloads.length;
        for (int i = 0; i < toRead; i++) {
            var _ = echoes.expect(payloads[i], i);
        }
        if (early) {
            pause();
        }
        if (ending == Ending.HALF_CLOSE) {
            try (Message extra = echoes.next()) {
                if (extra != null) {
                    throw new IOException("the peer sent more than the echoes");
                }
            }
        }
        if (ending != Ending.ABORT) {
            connection.close();
        }
    }

    private void pause() {
        LockSupport.parkNanos((long) (random.nextDouble() * handshakeNs));
    }
}
