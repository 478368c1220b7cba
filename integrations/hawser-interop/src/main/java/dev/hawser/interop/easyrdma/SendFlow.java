package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;

/** Receives credits, and sends the messages that they cover. */
final class SendFlow extends Flow {
    private final int places;
    private int oldest;

    /**
     * iWARP does not retry a SEND that finds no receive. So on iWARP a receive is posted for every credit that can be
     * outstanding, which is enough however long this end pauses.
     */
    SendFlow(SessionLink link, boolean iwarp) {
        super(link);
        this.places = iwarp ? Pinning.MAX_COUNT : CREDIT_RECEIVES;
    }

    @Override
    int receiveDepth() {
        return places;
    }

    @Override
    void prepare(WireQueuePair queuePair) throws WireException {
        reserve(queuePair, places);
        for (int place = 0; place < places; place++) {
            queuePair.stageReceive(chunkOf(place), offsetOf(place), CREDIT_MESSAGE_BYTES);
        }
        queuePair.postFirstReceives();
    }

    @Override
    void stage(WireQueuePair queuePair) {
        for (Slot slot; queuePair.canSend() && (slot = link.buffers.takeReady()) != null; ) {
            queuePair.stageSend(slot.chunk(), 0, slot.length);
        }
    }

    @Override
    void onReceive(WireQueuePair queuePair, int length) {
        int place = oldest;
        oldest = (oldest + 1) % places;
        if (length == 0 || length % Long.BYTES != 0) {
            link.end(malformed("a message of " + length + " bytes is not 1 to 100 sizes of 8 bytes"));
            return;
        }
        for (int at = 0; at < length; at += Long.BYTES) {
            long size = chunkOf(place).memory().get(CREDIT, offsetOf(place) + at);
            if (size < 0 || !link.buffers.grant((int) Math.min(size, Integer.MAX_VALUE))) {
                link.end(malformed(
                        size < 0
                                ? "no buffer has " + Long.toUnsignedString(size) + " bytes"
                                : "more than " + Buffers.MAX_CREDITS + " are unused"));
                return;
            }
        }
        queuePair.stageReceive(chunkOf(place), offsetOf(place), CREDIT_MESSAGE_BYTES);
    }

    @Override
    void onSent() {
        int length = link.buffers.oldestPostedLength();
        link.add(Counter.MESSAGES_SENT, 1);
        link.add(Counter.BYTES_SENT, length);
        link.add(Counter.RDMA_BYTES_SENT, length);
        link.tell(link.buffers.complete(length), null, length);
    }

    @Override
    EasyRdmaException overrun() {
        return malformed("a message has more than " + CREDITS_PER_MESSAGE);
    }

    private EasyRdmaException malformed(String how) {
        return new EasyRdmaException(Reason.MALFORMED_CREDITS, link.peer() + " sent malformed credits: " + how);
    }
}
