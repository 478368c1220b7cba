package dev.hawser.interop.easyrdma;

import dev.hawser.spi.verbs.WireBuffer;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * What one direction does on the queue pair. Messages go one way, and credits the other: SENDs of 1 to 100 big-endian 64-bit sizes,
 * one for each posted receive, which are used in order.
 */
abstract sealed class Flow permits SendFlow, ReceiveFlow {
    static final int SEND_DEPTH = 128;
    static final int CREDITS_PER_MESSAGE = 100;
    static final int CREDIT_MESSAGE_BYTES = CREDITS_PER_MESSAGE * Long.BYTES;

    /** The receives that every sender has for credits. */
    static final int CREDIT_RECEIVES = 100;

    static final ValueLayout.OfLong CREDIT = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

    private static final int PER_CHUNK = WireBuffer.RESERVED_BYTES / CREDIT_MESSAGE_BYTES;

    final SessionLink link;
    private final List<WireBuffer> creditMemory = new ArrayList<>();

    Flow(SessionLink link) {
        this.link = link;
    }

    abstract int receiveDepth();

    /** The queue pair is in INIT. */
    abstract void prepare(WireQueuePair queuePair) throws WireException;

    /** Stages what can go now. */
    abstract void stage(WireQueuePair queuePair);

    abstract void onReceive(WireQueuePair queuePair, int length);

    abstract void onSent();

    /** Returns what it means that a SEND of the peer's did not fit its receive. */
    abstract EasyRdmaException overrun();

    /** Sets aside places for credit messages, which the queue pair gives back when it has gone. */
    final void reserve(WireQueuePair queuePair, int places) throws WireException {
        while (creditMemory.size() * PER_CHUNK < places) {
            creditMemory.add(queuePair.reserveBuffer());
        }
    }

    final WireBuffer chunkOf(int place) {
        return creditMemory.get(place / PER_CHUNK);
    }

    static int offsetOf(int place) {
        return place % PER_CHUNK * CREDIT_MESSAGE_BYTES;
    }
}
