package dev.hawser.tests.fuzz;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Frames;
import dev.hawser.testkit.sim.SimFabric;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The peer's queue pair, which sends whatever it is told to and ignores credits. */
final class HandQueuePair {
    private static final int DEPTH = 16;
    private static final int PSN = 5;

    /** More than the subject ever sends at once, since the simulator fails a run in which a false credit is used. */
    private static final int SLOT = 16 * 1024;

    /** The length of each SEND that has arrived. */
    final List<Integer> lengthsHeard = new ArrayList<>();

    private final Subject subject;
    private final CompletionQueue completions;
    private final MemorySegment memory;
    private final MemoryRegion region;
    private final QueuePairHandle queuePair;

    HandQueuePair(Subject subject, SimFabric fabric) throws FabricException {
        this.subject = subject;
        DeviceContext context = fabric.verbs().open(subject.peerHost.device().name());
        ProtectionDomain domain = context.allocateDomain();
        completions = context.createChannel().createQueue(4 * DEPTH, 0);
        memory = fabric.allocate((DEPTH + 1L) * SLOT).segment();
        region = domain.register(memory, AccessFlags.LOCAL_WRITE);
        queuePair = domain.createQueuePair(completions, new QueuePairShape(DEPTH, DEPTH, 1, 0));
        queuePair.modify(new Transition.Init(1, 0, 0));
        for (int slot = 1; slot <= DEPTH; slot++) {
            receive(slot);
        }
    }

    /** Where a socket has a frame's length, a queue pair has credits. */
    static byte[] withoutCredits(byte[] frame) {
        byte[] sent = frame.clone();
        Arrays.fill(sent, Integer.BYTES, Frames.HEADER, (byte) 0);
        return sent;
    }

    Endpoint endpoint() {
        return new Endpoint(
                false, false, true, 0, queuePair.number(), PSN, Gid.of(subject.peerHost.address()), 1024, DEPTH, 0);
    }

    void connect(Endpoint other) throws FabricException {
        int gidIndex = subject.peerHost.device().port(1).gids().getLast().index();
        Transition.Route route = new Transition.Route(1, 0, 0, true, other.gid(), gidIndex, 64, 0, 0);
        queuePair.modify(new Transition.ReadyToReceive(route, 1024, other.number(), other.psn(), 0, 12));
        queuePair.modify(new Transition.ReadyToSend(PSN, 8, 1, 0, 0));
    }

    /** Sends at most a small receive's worth, and returns whether it arrived. */
    boolean send(byte[] bytes) throws FabricException {
        MemorySegment.copy(bytes, 0, memory, ValueLayout.JAVA_BYTE, 0, bytes.length);
        queuePair.stageSend(0, QueuePairHandle.SIGNALLED);
        // The simulator forbids an empty SEND to anyone.
        queuePair.stageEntry(region.address(), Math.max(1, bytes.length), region.localKey());
        queuePair.postSends();
        subject.pause();
        boolean arrived = false;
        for (int i = completions.poll() - 1; i >= 0; i--) {
            if (completions.status(i) != WorkStatus.SUCCESS) {
                return false;
            } else if (completions.workId(i) == 0) {
                arrived = true;
            } else {
                lengthsHeard.add(completions.byteLength(i));
                receive(completions.workId(i));
            }
        }
        return arrived;
    }

    private void receive(long slot) throws FabricException {
        queuePair.stageReceive(slot, region.address() + slot * SLOT, SLOT, region.localKey());
        queuePair.postReceives();
    }
}
