package dev.hawser.interop.easyrdma;

import dev.hawser.spi.verbs.WireBuffer;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * The sender's or the receiver's work on the queue pair. Messages go one way, and credits the other. A credit is the
 * size of one posted receive, as a big-endian 64-bit number. A credit message is a SEND of 1 to 100 credits, and the
 * sender uses credits in order.
 */
abstract sealed class Flow permits SendFlow, ReceiveFlow {
    static final int SEND_DEPTH = 128;
    static final int CREDITS_PER_MESSAGE = 100;
    static final int CREDIT_MESSAGE_BYTES = CREDITS_PER_MESSAGE * Long.BYTES;

    /** How many receives every sender posts for credit messages, at least. */
    static final int CREDIT_RECEIVES = 100;

    static final ValueLayout.OfLong CREDIT = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

    private static final int PER_CHUNK = WireBuffer.RESERVED_BYTES / CREDIT_MESSAGE_BYTES;

    final SessionLink link;
    private final List<WireBuffer> creditMemory = new ArrayList<>();

    Flow(SessionLink link) {
        this.link = link;
    }

    abstract int receiveDepth();

    /** Reserves memory for credit messages, and posts any first receives. The queue pair is in INIT. */
    abstract void prepare(WireQueuePair queuePair) throws WireException;

    /** Stages the work requests that can be posted now. */
    abstract void stage(WireQueuePair queuePair);

    abstract void onReceive(WireQueuePair queuePair, int length);

    abstract void onSent();

    /** Returns the failure to report when a SEND from the peer did not fit its receive. */
    abstract EasyRdmaException overrun();

    /** Reserves memory for this many credit messages. The queue pair releases that memory once it is destroyed. */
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
