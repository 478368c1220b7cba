package dev.hawser.interop.ceph;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.spi.verbs.DevicePort;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.WireBuffer;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/**
 * A stream's SENDs and receives. While unread input fills the window, no further receive is posted, so the peer's
 * device retries its SEND after an RNR NAK.
 */
final class Transfers implements WireQueuePair.Events {
    private static final int SEND_DEPTH = 32;

    /** Less than the option's default, since these receives stay pinned even while the connection is idle. */
    private static final int RECEIVE_DEPTH = 16;

    private static final int SEND_BUFFERS = 4;

    private final CephLink link;
    private final int receiveDepth;
    private final WireQueuePair queuePair;
    private final Queue<WireBuffer> unposted = new ArrayDeque<>();
    private final Queue<WireBuffer> posted = new ArrayDeque<>();
    private boolean closeSent;
    private boolean peerClosed;

    Transfers(CephLink link, DevicePort port) {
        this.link = link;
        Options options = link.host().options();
        this.receiveDepth = options.isSet(Option.RECEIVE_DEPTH) ? options.get(Option.RECEIVE_DEPTH) : RECEIVE_DEPTH;
        this.queuePair = new WireQueuePair(link, port, SEND_DEPTH, receiveDepth, this);
    }

    WireQueuePair queuePair() {
        return queuePair;
    }

    void open() throws WireException {
        queuePair.open();
        for (int i = 0; i < SEND_BUFFERS; i++) {
            link.output.add(queuePair.takeBuffer(link.bufferBytes));
        }
        for (int i = 0; i < receiveDepth; i++) {
            unposted.add(queuePair.takeBuffer(link.bufferBytes));
        }
        stageReceives();
        queuePair.postFirstReceives();
    }

    /**
     * Posts the receives and SENDs that are ready. If {@code closing}, also posts the empty SEND that signals the
     * close, once all data SENDs have completed.
     */
    void pump(boolean closing) {
        stageReceives();
        link.output.stage(queuePair);
        if (closing && !closeSent && link.output.isConfirmed() && queuePair.canSend()) {
            closeSent = true;
            queuePair.stageEmptySend();
        }
        queuePair.post();
    }

    boolean hasPeerClosed() {
        return peerClosed;
    }

    boolean hasCloseArrived() {
        return closeSent && queuePair.outstanding() == 0;
    }

    void release() {
        for (Queue<WireBuffer> buffers : List.of(unposted, posted)) {
            while (!buffers.isEmpty()) {
                buffers.remove().release();
            }
        }
    }

    @Override
    public void onReceive(int length) {
        peerClosed |= length == 0;
        if (!peerClosed) {
            link.input.add(posted.element().memory().asSlice(0, length));
            link.add(Counter.BYTES_RECEIVED, length);
            link.add(Counter.RDMA_BYTES_RECEIVED, length);
            unposted.add(posted.remove());
        }
        link.reviewSoon();
    }

    @Override
    public void onSent() {
        int length = link.output.confirm();
        link.add(Counter.BYTES_SENT, length);
        link.add(Counter.RDMA_BYTES_SENT, length);
        link.reviewSoon();
    }

    @Override
    public void onRequestFailed(WireQueuePair.RequestFailure kind, String description) {
        if (kind != WireQueuePair.RequestFailure.OTHER) {
            link.end(new HawserException.Protocol(
                    "a SEND between this end and " + link.peer() + " did not fit its receive; the buffer size of "
                            + Text.size(link.bufferBytes) + " must be the peer's ms_async_rdma_buffer_size",
                    null));
        }
    }

    @Override
    public void onFailure(String cause, boolean byPeer) {
        link.lose(cause);
    }

    @Override
    public void onStall(String why) {
        link.lose(why);
    }

    private void stageReceives() {
        while (!unposted.isEmpty() && link.input.hasRoom()) {
            WireBuffer buffer = unposted.remove();
            posted.add(buffer);
            queuePair.stageReceive(buffer, 0, buffer.capacity());
        }
    }
}
