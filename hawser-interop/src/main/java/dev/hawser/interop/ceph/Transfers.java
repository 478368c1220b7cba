package dev.hawser.interop.ceph;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.Duty;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.QueuePairEvents;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.common.StallWatch;
import java.util.ArrayDeque;
import java.util.Queue;

/** A stream's SENDs and receives. While the window is full it posts no receive, and the peer's device retries. */
final class Transfers implements QueuePairEvents {
    private static final int SEND_BUFFERS = 4;

    private final CephLink link;
    private final Settings settings;
    private final StallWatch stall;
    private final QueuePair queuePair;
    private final Queue<Chunk> unposted = new ArrayDeque<>();
    private boolean closeSent;
    private boolean peerClosed;

    Transfers(CephLink link, Settings settings, LocalPort port, int psn) {
        this.link = link;
        this.settings = settings;
        this.stall = new StallWatch(link, settings.options(), link::lose);
        this.queuePair = new QueuePair(port, Duty.FOREIGN, settings.options(), psn, this);
    }

    QueuePair queuePair() {
        return queuePair;
    }

    void open() throws FabricException {
        link.adopt(queuePair).open();
        Device device = queuePair.local().device();
        for (int i = 0; i < SEND_BUFFERS; i++) {
            link.output.add(device.takeBuffer(settings.bufferBytes(), PinBudget.Need.ESSENTIAL));
        }
        for (int i = 0; i < settings.options().get(Option.RECEIVE_DEPTH); i++) {
            unposted.add(device.takeBuffer(settings.bufferBytes(), PinBudget.Need.ESSENTIAL));
        }
        stageReceives();
        queuePair.post();
    }

    /** Posts what can be posted. If {@code closing}, the empty SEND follows once all else has arrived. */
    void pump(boolean closing) {
        stageReceives();
        link.output.stage(queuePair);
        if (closing && !closeSent && link.output.isConfirmed() && queuePair.canSend()) {
            closeSent = true;
            queuePair.stageEmpty();
        }
        stall.post(queuePair);
    }

    boolean hasPeerClosed() {
        return peerClosed;
    }

    boolean hasCloseArrived() {
        return closeSent && queuePair.outstanding() == 0;
    }

    void release() {
        while (!unposted.isEmpty()) {
            unposted.remove().release();
        }
    }

    @Override
    public void onReceive(Chunk buffer, int length) {
        peerClosed |= length == 0;
        if (!peerClosed) {
            link.input.add(buffer.memory().asSlice(0, length));
            link.counters.add(Counter.BYTES_RECEIVED, length);
            link.counters.add(Counter.RDMA_BYTES_RECEIVED, length);
            buffer.retain();
            unposted.add(buffer);
        }
        link.reviewSoon();
    }

    @Override
    public void onSendsDone() {
        int length = link.output.confirm();
        link.counters.add(Counter.BYTES_SENT, length);
        link.counters.add(Counter.RDMA_BYTES_SENT, length);
        stall.progress();
        link.reviewSoon();
    }

    @Override
    public void onBadStatus(int status) {
        if (WorkStatus.isOverrun(status) || WorkStatus.isOverrunAtPeer(status)) {
            link.end(new HawserException.Protocol(
                    "a SEND between this end and " + link.peer() + " did not fit its receive; the buffer size of "
                            + Units.size(settings.bufferBytes()) + " must be the peer's ms_async_rdma_buffer_size",
                    null));
        }
    }

    @Override
    public void onFailure(String cause, boolean byPeer) {
        link.lose(cause);
    }

    private void stageReceives() {
        while (!unposted.isEmpty() && link.input.hasRoom()) {
            Chunk buffer = unposted.remove();
            queuePair.stageReceive(buffer, 0, buffer.capacity());
            buffer.release();
        }
    }
}
