package dev.hawser.examples.start;

import dev.hawser.Connection;
import dev.hawser.Message;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.LongConsumer;

/** A stream that fails over. Nothing here deals with that: the numbers arrive once and in order, on whichever path lives. */
public final class Ticker {
    private Ticker() {}

    /** Sends the numbers from 0, and ends the stream. */
    public static void count(Connection reader, long numbers) throws IOException, InterruptedException {
        for (long next = 0; next < numbers; next++) {
            reader.send(ByteBuffer.allocate(Long.BYTES).putLong(next).flip());
        }
        reader.shutdownOutput();
    }

    /** Passes each number on, and returns at the clean end. */
    public static void follow(Connection counter, LongConsumer action) throws IOException, InterruptedException {
        while (true) {
            try (Message tick = counter.receive()) {
                if (tick == null) {
                    return;
                }
                action.accept(ByteBuffer.wrap(tick.toByteArray()).getLong());
            }
        }
    }
}
