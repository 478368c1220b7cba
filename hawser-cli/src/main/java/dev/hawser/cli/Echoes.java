package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SendBuffer;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Sends payloads and checks their echoes, through the blocking API. */
record Echoes(Connection connection, Duration timeout) {
    /** Returns the nanoseconds from sending a message to holding its echo. Making and checking it are not timed. */
    long roundTrip(Payload payload, long sequence) throws IOException, InterruptedException {
        long sentNs = send(payload, sequence);
        return expect(payload, sequence) - sentNs;
    }

    /** Returns when the message was sent. */
    long send(Payload payload, long sequence) throws IOException, InterruptedException {
        try (SendBuffer buffer = connection.acquire(payload.size())) {
            payload.write(buffer, sequence);
            long nowNs = System.nanoTime();
            buffer.send(payload.size());
            return nowNs;
        }
    }

    /** Returns when the echo arrived. */
    long expect(Payload payload, long sequence) throws IOException, InterruptedException {
        try (Message echo = next()) {
            long nowNs = System.nanoTime();
            if (echo == null) {
                throw new IOException("the peer ended its stream instead of echoing: check that it is 'hawser serve'");
            }
            payload.check(echo, sequence);
            return nowNs;
        }
    }

    /** Returns the next message, or null at the clean end. */
    @Nullable
    Message next() throws IOException, InterruptedException {
        try {
            return connection.receive(timeout);
        } catch (HawserException.Timeout e) {
            throw Control.unanswered(timeout, e);
        }
    }

    /** Refuses a size whose echo this end would not accept. */
    static void checkSize(int size, Options options) {
        int limit = options.get(Option.MAX_MESSAGE_SIZE);
        if (size > limit) {
            throw new UsageException("--size is over the limit of " + Units.size(limit)
                    + ": raise --option max-message-size at both ends");
        }
    }
}
