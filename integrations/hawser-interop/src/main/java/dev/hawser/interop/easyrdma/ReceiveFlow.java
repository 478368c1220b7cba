package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Posts receives, and sends a credit for each. The sender has a fixed number of receives for credit messages, and the
 * only proof that it has read such a message is a data message that uses one of its credits. So when too many credit
 * messages are unproven, further credits wait, and later share one SEND.
 */
final class ReceiveFlow extends Flow {
    /** Leaves a margin, because the sender reposts a receive slightly after it has begun to use the credits in it. */
    private static final int MAX_UNPROVEN = CREDIT_RECEIVES - 4;

    private final Deque<Integer> unsentCredits = new ArrayDeque<>();

    /** For each credit message that is not known to have been read, the number of its first credit. */
    private final Deque<Long> unproven = new ArrayDeque<>();

    private long granted;
    private long used;
    private int next;

    ReceiveFlow(SessionLink link) {
        super(link);
    }

    @Override
    int receiveDepth() {
        return Pinning.MAX_COUNT;
    }

    @Override
    void prepare(WireQueuePair queuePair) throws WireException {
        reserve(queuePair, MAX_UNPROVEN);
    }

    @Override
    void stage(WireQueuePair queuePair) {
        for (Slot slot; (slot = link.buffers.takeReady()) != null; ) {
            queuePair.stageReceive(slot.chunk(), 0, slot.length);
            unsentCredits.add(slot.length);
        }
        while (!unsentCredits.isEmpty()
                && Math.max(unproven.size(), queuePair.outstanding()) < MAX_UNPROVEN
                && queuePair.canSend()) {
            int count = Math.min(unsentCredits.size(), CREDITS_PER_MESSAGE);
            for (int i = 0; i < count; i++) {
                chunkOf(next).memory().set(CREDIT, offsetOf(next) + (long) i * Long.BYTES, unsentCredits.removeFirst());
            }
            queuePair.stageSend(chunkOf(next), offsetOf(next), count * Long.BYTES);
            next = (next + 1) % MAX_UNPROVEN;
            unproven.add(granted);
            granted += count;
        }
    }

    @Override
    void onReceive(WireQueuePair queuePair, int length) {
        used++;
        while (!unproven.isEmpty() && unproven.getFirst() < used) {
            unproven.removeFirst();
        }
        link.add(Counter.MESSAGES_RECEIVED, 1);
        link.add(Counter.BYTES_RECEIVED, length);
        link.add(Counter.RDMA_BYTES_RECEIVED, length);
        link.tell(link.buffers.complete(length), null, length);
    }

    @Override
    void onSent() {}

    @Override
    EasyRdmaException overrun() {
        return new EasyRdmaException(
                EasyRdmaException.Reason.TOO_LARGE,
                link.peer() + " sent a message larger than the buffer that it was offered");
    }
}
