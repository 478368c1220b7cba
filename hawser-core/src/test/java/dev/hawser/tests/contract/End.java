package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One end of an RDMA connection: a device, and one of everything that a queue pair needs. */
final class End {
    static final int BYTES = 1 << 16;
    static final int DEPTH = 64;
    static final int INLINE_BYTES = 48;

    final DeviceContext context;
    final PortInfo port;
    final GidEntry gid;
    final MemorySegment memory;
    final ProtectionDomain domain;
    final MemoryRegion region;
    final CompletionChannel channel;
    final CompletionQueue queue;
    final QueuePairHandle pair;

    private final Contract test;

    record Completion(long workId, int status, int bytes) {}

    /** A second queue pair in the same domain, with a completion queue of its own. */
    End(End sibling) throws FabricException {
        test = sibling.test;
        memory = sibling.memory;
        context = sibling.context;
        port = sibling.port;
        gid = sibling.gid;
        domain = sibling.domain;
        region = sibling.region;
        channel = sibling.channel;
        queue = test.own(channel.createQueue(4 * DEPTH, 0));
        pair = test.own(domain.createQueuePair(queue, new QueuePairShape(DEPTH, DEPTH, 3, INLINE_BYTES)));
    }

    End(Contract test, Testbed.Side side) throws FabricException {
        this.test = test;
        memory = test.memory(side.fabric(), BYTES);
        context = test.own(side.fabric().verbs().open(side.device().get()));
        port = portOf(side);
        gid = gidOf(port, side).orElseThrow();
        domain = test.own(context.allocateDomain());
        region = test.own(domain.register(memory, AccessFlags.LOCAL_WRITE));
        channel = test.own(context.createChannel());
        queue = test.own(channel.createQueue(4 * DEPTH, 0));
        pair = test.own(domain.createQueuePair(queue, new QueuePairShape(DEPTH, DEPTH, 3, INLINE_BYTES)));
    }

    private PortInfo portOf(Testbed.Side side) throws FabricException {
        for (int number = 1; number <= context.info().ports(); number++) {
            PortInfo candidate = context.queryPort(number);
            if (candidate.active() && gidOf(candidate, side).isPresent()) {
                return candidate;
            }
        }
        throw new AssertionError("no active port has " + side.address());
    }

    private Optional<GidEntry> gidOf(PortInfo candidate, Testbed.Side side) throws FabricException {
        return context.queryGids(candidate.number()).stream()
                .filter(entry -> candidate.infiniband()
                        || context.info().iwarp()
                        || (entry.type() == GidEntry.Type.ROCE_V2 && entry.gid().equals(Gid.of(side.address()))))
                .findFirst();
    }

    Transition.Init init() {
        return new Transition.Init(port.number(), 0, 0);
    }

    Transition.Route routeTo(End peer, int gidIndex) {
        boolean global = !port.infiniband() || port.grhRequired();
        return new Transition.Route(port.number(), peer.port.lid(), 0, global, peer.gid.gid(), gidIndex, 64, 0, 0);
    }

    Transition.ReadyToReceive readyToReceive(End peer) {
        return new Transition.ReadyToReceive(routeTo(peer, gid.index()), 1024, peer.pair.number(), 0xfffffe, 1, 12);
    }

    /** The sequence numbers start just below where they wrap. */
    Transition.ReadyToSend readyToSend() {
        return new Transition.ReadyToSend(0xfffffe, 17, 6, 0, 1);
    }

    void connect(End peer) throws FabricException {
        pair.modify(init());
        pair.modify(readyToReceive(peer));
        pair.modify(readyToSend());
    }

    void connect(End peer, OneSided oneSided) throws FabricException {
        pair.modify(new Transition.Init(port.number(), 0, oneSided.access()));
        pair.modify(new Transition.ReadyToReceive(
                routeTo(peer, gid.index()), 1024, peer.pair.number(), 0xfffffe, oneSided.readsServed(), 12));
        pair.modify(new Transition.ReadyToSend(0xfffffe, 17, 6, 0, oneSided.readsIssued()));
    }

    void stageReceive(long workId, int offset, int length) {
        pair.stageReceive(workId, region.address() + offset, length, region.localKey());
    }

    void receive(long workId, int offset, int length) throws FabricException {
        stageReceive(workId, offset, length);
        pair.postReceives();
    }

    void stageSend(long workId, int flags, int offset, int length) {
        pair.stageSend(workId, flags);
        pair.stageEntry(region.address() + offset, length, region.localKey());
    }

    void send(long workId, int flags, int offset, int length) throws FabricException {
        stageSend(workId, flags, offset, length);
        pair.postSends();
    }

    /** Waits for exactly that many completions. */
    List<Completion> completions(int count) throws FabricException {
        List<Completion> all = new ArrayList<>();
        test.await(count + " completions", () -> {
            int polled = queue.poll();
            for (int i = 0; i < polled; i++) {
                all.add(new Completion(queue.workId(i), queue.status(i), queue.byteLength(i)));
            }
            return all.size() >= count;
        });
        assertThat(all).hasSize(count);
        return all;
    }

    Completion completion() throws FabricException {
        return completions(1).getFirst();
    }
}
