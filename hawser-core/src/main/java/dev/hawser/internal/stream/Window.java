package dev.hawser.internal.stream;

import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The receiving side of a stream's flow control. The peer may begin a frame while less than the window is unread, so a
 * message of any size gets through, and what is held stays below the window plus one frame or message.
 */
final class Window {
    private final int size;
    private final Signal opened;
    private final AtomicLong consumedElsewhere = new AtomicLong();
    private long consumedOnLoop;
    private long received;
    private long advertised;

    /** The value of {@link #consumedElsewhere} at which the loop has to look again. */
    private volatile long wakeAt;

    /** {@code opened} must lead to {@link #worthAdvertising}. */
    Window(int size, Signal opened) {
        this.size = size;
        this.opened = opened;
    }

    /** Any thread may call this; the rest runs on the loop. */
    void consume(int messageSize) {
        if (consumedElsewhere.addAndGet(Records.cost(messageSize)) >= wakeAt) {
            opened.raise();
        }
    }

    void consumeOnLoop(int messageSize) {
        consumedOnLoop += Records.cost(messageSize);
    }

    void consumeBytesOnLoop(int bytes) {
        consumedOnLoop += bytes;
    }

    void checkOpen() throws Violation {
        if (received - advertised >= size) {
            throw new Violation("it sent beyond the window of " + Units.size(size));
        }
    }

    void receive(int messageSize) {
        received += Records.cost(messageSize);
    }

    /** Returns whether the peer should be told now: a quarter has come free, or it is stalled and need not be. */
    boolean worthAdvertising() {
        long threshold = advertised + (size >> 2);
        if (received - advertised >= size) {
            threshold = Math.min(threshold, received - size + 1);
        }
        long elsewhere = threshold - consumedOnLoop;
        // With nothing held, no other thread can reach the mark, and moving it would cost a fence for each frame.
        if (wakeAt != elsewhere && received != consumedOnLoop + consumedElsewhere.get()) {
            wakeAt = elsewhere;
        }
        return consumedElsewhere.get() >= elsewhere;
    }

    /** Returns the position to tell the peer. */
    int advertise() {
        advertised = consumedOnLoop + consumedElsewhere.get();
        return (int) advertised;
    }
}
