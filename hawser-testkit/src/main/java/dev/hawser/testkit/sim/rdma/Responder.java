package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.World;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The receiving half of a reliable connection. It scribbles on a receive as soon as that is posted. */
final class Responder {
    private static final byte SCRIBBLE = (byte) 0xdb;
    private static final int GUARDED_BYTES = 256;
    private static final int HALF_PSN_RANGE = 1 << 23;

    private final SimQueuePair queuePair;
    private final WorkQueue queue;
    private final World world;
    private final Path path;
    private int expectedPsn;
    private boolean complained;

    Responder(SimQueuePair queuePair, WorkQueue queue, World world, Path path) {
        this.queuePair = queuePair;
        this.queue = queue;
        this.world = world;
        this.path = path;
        this.expectedPsn = path.attributes().remotePsn();
    }

    static void scribble(Request receive) {
        receive.target().fill(SCRIBBLE);
    }

    void take(Packet.Send send) {
        int ahead = (send.psn() - expectedPsn) & Packet.PSN_MASK;
        if (ahead >= HALF_PSN_RANGE) {
            queuePair.emit(new Packet.Ack(send.psn()));
        } else if (ahead > 0) {
            if (!complained) {
                complained = true;
                queuePair.emit(new Packet.Gap(expectedPsn));
            }
        } else if (queue.active.isEmpty()) {
            world.violation(queue, "receiver not ready: a SEND arrived with no receive posted");
            complained = true;
            queuePair.emit(new Packet.NotReady(send.psn(), path.attributes().rnrTimer()));
        } else {
            place(send, queue.active.getFirst());
        }
    }

    private void place(Packet.Send send, Request receive) {
        int length = send.bytes().length;
        int mtu = path.attributes().mtu();
        if (send.mtu() != mtu) {
            world.violation(queuePair, "its MTU is " + mtu + " and the peer's " + send.mtu());
        }
        if (!receive.isMapped()) {
            refuse(send, WorkStatus.LOCAL_PROTECTION, WorkStatus.REMOTE_OPERATION);
        } else if (length > receive.length) {
            world.violation(queue, "a SEND of " + length + " bytes met a receive of " + receive.length);
            refuse(send, WorkStatus.LOCAL_LENGTH, WorkStatus.REMOTE_INVALID_REQUEST);
        } else {
            MemorySegment target = receive.target();
            checkUntouched(target, receive);
            MemorySegment.copy(send.bytes(), 0, target, ValueLayout.JAVA_BYTE, 0, length);
            path.port().countReceived(length);
            expectedPsn = Packet.psnAfter(expectedPsn, length, send.mtu());
            complained = false;
            queue.finish(WorkStatus.SUCCESS, length, true);
            queuePair.emit(new Packet.Ack(send.psn()));
        }
    }

    private void checkUntouched(MemorySegment target, Request receive) {
        for (int i = 0; i < Math.min(GUARDED_BYTES, receive.length); i += Long.BYTES) {
            if (target.get(ValueLayout.JAVA_BYTE, i) != SCRIBBLE) {
                world.violation(queue, "receive " + Long.toHexString(receive.workId) + " was written while posted");
                return;
            }
        }
    }

    private void refuse(Packet.Send send, int localStatus, int remoteStatus) {
        queue.fail(localStatus);
        queuePair.emit(new Packet.Refusal(send.psn(), remoteStatus));
        queuePair.enterError();
    }
}
