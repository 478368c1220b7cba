package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.Pages;
import dev.hawser.testkit.sim.os.World;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The receiving half of a reliable connection. It takes messages strictly in order. */
final class Responder {
    private static final int HALF_PSN_RANGE = 1 << 23;
    private static final int SIW_ZERO_COPY_BYTES = 4096;

    private final SimQueuePair queuePair;
    private final WorkQueue queue;
    private final World world;
    private final Path path;
    /** The messages that wait for a software device's copy to finish. */
    private final ArrayDeque<Packet.Message> backlog = new ArrayDeque<>();
    /** The PSNs of the READs that it can still serve again. */
    private final ArrayDeque<Integer> recentReads = new ArrayDeque<>();

    private int expectedPsn;
    private boolean nakSent;
    /** The memory for which a software device has checked the remote key but not yet done the copy. */
    private @Nullable Pages copyingIn;

    Responder(SimQueuePair queuePair, WorkQueue queue, World world, Path path) {
        this.queuePair = queuePair;
        this.queue = queue;
        this.world = world;
        this.path = path;
        this.expectedPsn = path.attributes().remotePsn();
    }

    void take(Packet.Message message) {
        backlog.add(message);
        drain();
    }

    /** Ends the copy that is under way. Only destroying the queue pair ends one before it has run. */
    void endCopy() {
        if (copyingIn != null) {
            copyingIn.countRequests(-1);
            copyingIn = null;
        }
    }

    private void drain() {
        while (copyingIn == null && !queuePair.hasFailed() && !backlog.isEmpty()) {
            sequence(backlog.remove());
        }
    }

    private void sequence(Packet.Message message) {
        int ahead = (message.psn() - expectedPsn) & Packet.PSN_MASK;
        if (ahead == 0) {
            execute(message);
        } else if (ahead < HALF_PSN_RANGE) {
            if (!nakSent) {
                nakSent = true;
                queuePair.emit(new Packet.Gap(expectedPsn));
            }
        } else if (!(message instanceof Packet.Read read)) {
            queuePair.emit(new Packet.Ack(message.psn()));
        } else if (recentReads.contains(read.psn())) {
            serve(read, false);
        }
    }

    private void execute(Packet.Message message) {
        int mtu = path.attributes().mtu();
        if (message.mtu() != mtu) {
            world.violation(queuePair, "its MTU is " + mtu + " and the peer's " + message.mtu());
        }
        switch (message) {
            case Packet.Send send -> receive(send);
            case Packet.Write write -> write(write);
            case Packet.Read read -> read(read);
        }
    }

    private void advance(Packet.Message message, int length) {
        expectedPsn = Packet.psnAfter(expectedPsn, length, message.mtu());
        nakSent = false;
    }

    private void receive(Packet.Send send) {
        if (queue.active.isEmpty()) {
            if (!world.allowsForeignWires()) {
                world.violation(queue, "receiver not ready: a SEND arrived with no receive posted");
            }
            nakSent = true;
            queuePair.emit(new Packet.NotReady(send.psn(), path.attributes().rnrTimer()));
            return;
        }
        Request receive = queue.active.getFirst();
        int length = send.bytes().length;
        if (!receive.isMapped()) {
            refuse(send, WorkStatus.LOCAL_PROTECTION, WorkStatus.REMOTE_OPERATION);
        } else if (length > receive.length) {
            if (!world.allowsForeignWires()) {
                world.violation(queue, "a SEND of " + length + " bytes met a receive of " + receive.length);
            }
            refuse(send, WorkStatus.LOCAL_LENGTH, WorkStatus.REMOTE_INVALID_REQUEST);
        } else {
            if (!receive.place(send.bytes())) {
                world.violation(queue, "receive " + Long.toHexString(receive.workId) + " was written while posted");
            }
            path.port().countReceived(length);
            advance(send, length);
            queue.finish(WorkStatus.SUCCESS, length, true);
            queuePair.emit(new Packet.Ack(send.psn()));
        }
    }

    private void refuse(Packet.Send send, int localStatus, int remoteStatus) {
        queue.fail(localStatus);
        queuePair.emit(new Packet.Refusal(send.psn(), remoteStatus));
        queuePair.enterError();
    }

    private void write(Packet.Write write) {
        int length = write.bytes().length;
        advance(write, length);
        access(write, AccessFlags.REMOTE_WRITE, write.key(), write.address(), length, memory -> {
            memory.copyFrom(MemorySegment.ofArray(write.bytes()));
            path.port().countOneSided(length);
            queuePair.emit(new Packet.Ack(write.psn()));
        });
    }

    private void read(Packet.Read read) {
        int served = path.attributes().readsServed();
        if (read.depth() > served) {
            world.violation(queuePair, "it serves " + served + " READs at once, and the peer issues " + read.depth());
            deny(read, WorkStatus.REMOTE_INVALID_REQUEST, "IBV_EVENT_QP_REQ_ERR");
            return;
        }
        if (recentReads.size() == served) {
            recentReads.remove();
        }
        recentReads.add(read.psn());
        advance(read, read.length());
        serve(read, true);
    }

    /** A READ that comes again is checked again, and returns what the memory holds by then. */
    private void serve(Packet.Read read, boolean first) {
        access(read, AccessFlags.REMOTE_READ, read.key(), read.address(), read.length(), memory -> {
            path.port().countOneSided(first ? read.length() : 0);
            byte[] now = memory.toArray(ValueLayout.JAVA_BYTE);
            // siw gives TCP the pages by reference, so the response carries whatever they hold when it arrives. The
            // process cannot take them back.
            boolean byReference = path.port().isIwarp()
                    && path.port().device().profile().software()
                    && read.length() >= SIW_ZERO_COPY_BYTES;
            queuePair.emit(new Packet.Response(
                    read.psn(),
                    () -> byReference && memory.scope().isAlive() ? memory.toArray(ValueLayout.JAVA_BYTE) : now));
        });
    }

    private void access(Packet message, int flag, int key, long address, int length, Consumer<MemorySegment> copy) {
        if (queuePair.allows(flag) && length == 0) {
            copy.accept(MemorySegment.ofArray(new byte[0]));
            return;
        }
        SimRegion region = queuePair.domain.admit(queuePair, flag, key, address, length);
        if (!queuePair.allows(flag) || region == null || !region.isMapped()) {
            // No rule is broken: a key can be revoked while a request is on its way.
            deny(message, WorkStatus.REMOTE_ACCESS, "IBV_EVENT_QP_ACCESS_ERR");
            return;
        }
        MemorySegment memory = region.memory.asSlice(address - region.address(), length);
        if (path.port().device().profile().software()) {
            copyLater(region.block, memory, copy);
        } else {
            copy.accept(memory);
        }
    }

    private void copyLater(Pages pages, MemorySegment memory, Consumer<MemorySegment> copy) {
        copyingIn = pages;
        pages.countRequests(1);
        world.hardwareAfter(world.latencyNs(path.port().device().copyNs()), () -> {
            // If the memory was freed meanwhile, the violation was reported at that point.
            if (copyingIn != null && memory.scope().isAlive()) {
                copy.accept(memory);
            }
            endCopy();
            drain();
        });
    }

    private void deny(Packet message, int status, String event) {
        world.log(queuePair, "denies the request with PSN %d, with status %d", message.psn(), status);
        queuePair.emit(new Packet.Refusal(message.psn(), status));
        if (path.port().device().profile().software() && !path.port().isIwarp()) {
            queuePair.enterError(); // rxe raises no event.
        } else {
            queuePair.breakDown(event);
        }
    }
}
