package dev.hawser.testkit.sim;

import static org.assertj.core.api.Assertions.assertThatCode;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import java.net.InetSocketAddress;
import java.util.Objects;

/** One process with a device open and one queue pair on it, for driving the simulated fabric by hand. */
final class Adapter {
    static final int DEPTH = 4;
    static final int BYTES = 4096;

    final Host host;
    final SimFabric fabric;
    final DeviceContext context;
    final ProtectionDomain domain;
    final CompletionChannel channel;
    final CompletionQueue queue;
    final Memory memory;
    final MemoryRegion region;
    final QueuePairHandle queuePair;

    private final OneSided oneSided;

    Adapter(Host host) throws FabricException {
        this(host, OneSided.NONE);
    }

    Adapter(Host host, OneSided oneSided) throws FabricException {
        this.host = host;
        this.oneSided = oneSided;
        fabric = host.newProcess();
        context = fabric.verbs().open(host.device().name());
        domain = context.allocateDomain();
        channel = context.createChannel();
        queue = channel.createQueue(2 * DEPTH, 0);
        memory = fabric.allocate(BYTES);
        region = domain.register(memory.segment(), AccessFlags.LOCAL_WRITE);
        queuePair = newQueuePair();
    }

    QueuePairHandle newQueuePair() throws FabricException {
        QueuePairHandle created = domain.createQueuePair(queue, new QueuePairShape(DEPTH, DEPTH, 2, 32));
        created.modify(new Transition.Init(1, 0, oneSided.access()));
        return created;
    }

    void connect(Adapter peer) throws FabricException {
        int gidIndex = host.device().port(1).gids().getLast().index();
        Transition.Route route = new Transition.Route(1, 0, 0, true, Gid.of(peer.host.address()), gidIndex, 64, 0, 0);
        queuePair.modify(
                new Transition.ReadyToReceive(route, 1024, peer.queuePair.number(), 5, oneSided.readsServed(), 12));
        queuePair.modify(new Transition.ReadyToSend(5, 14, 3, 0, oneSided.readsIssued()));
    }

    /** Connects through RDMA-CM on iWARP. {@code pause} lets each step end. */
    void dial(Adapter peer, Runnable pause) throws FabricException {
        InetSocketAddress target = new InetSocketAddress(peer.host.address(), 7000);
        CmChannel listening = peer.fabric.verbs().openCmChannel();
        listening.listen(target, 1, 0);
        CmChannel dialling = fabric.verbs().openCmChannel();
        CmId id = dialling.createId(0);
        id.resolveAddress(host.address(), target, 1000);
        next(dialling, pause);
        id.resolveRoute(1000);
        next(dialling, pause);
        fabric.offload(() -> assertThatCode(() -> id.connect(queuePair.number(), new byte[8], oneSided))
                .doesNotThrowAnyException());
        CmId request = next(listening, pause).id();
        request.ready(peer.queuePair, new CmTuning(0, 0, 64, 1024, 12, 14, 3, 0, peer.oneSided));
        request.accept(peer.queuePair.number(), new byte[0], peer.oneSided);
        next(dialling, pause);
    }

    private static CmEvent next(CmChannel channel, Runnable pause) throws FabricException {
        pause.run();
        return Objects.requireNonNull(channel.nextEvent());
    }

    void receive(QueuePairHandle on, int slot) throws FabricException {
        on.stageReceive(slot, region.address() + 256L * slot, 256, region.localKey());
        on.postReceives();
    }

    /** Sends the last 16 bytes of the memory. */
    void send(int flags) throws FabricException {
        queuePair.stageSend(99, flags);
        queuePair.stageEntry(region.address() + BYTES - 16, 16, region.localKey());
        queuePair.postSends();
    }

    void scribbleOnSend() {
        memory.segment().asSlice(BYTES - 16).fill((byte) 1);
    }
}
