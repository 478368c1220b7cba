package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;

/** Messages in one direction, as fast as the send queue takes them. */
final class StreamLoad extends Load {
    /** Reading the clock costs as much as a small message, so it is read once in this many. */
    private static final int BATCH = 256;

    private final Payload payload;

    StreamLoad(Connection connection, Payload payload) {
        super(connection);
        this.payload = payload;
    }

    @Override
    void send() throws HawserException {
        boolean room = true;
        while (room) {
            for (int i = 0; i < BATCH && room; i++) {
                room = trySendNext(payload);
            }
            if (System.nanoTime() - endNs >= 0) {
                endBurst();
                return;
            }
        }
    }
}
