package dev.hawser.tests.interop;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;

/** A queue pair and an RDMA-CM channel that a test works by hand, on any fabric, to put exact bytes on the wire. */
public final class HandEnd implements AutoCloseable {
    private static final int DEPTH = 128;
    private static final int SLOT = 4096;
    private static final CmTuning TUNING = new CmTuning(0, 0, 64, 4096, 12, 14, 6, 7, OneSided.NONE);

    public final QueuePairHandle queuePair;

    /** What has arrived, a SEND at a time. */
    public final Queue<byte[]> heard = new ArrayDeque<>();

    private final Deque<Handle> handles = new ArrayDeque<>();
    private final Fabric fabric;
    private final InetAddress address;
    private final Runnable pause;
    private final DeviceContext context;
    private final CompletionQueue completions;
    private final MemorySegment memory;
    private final MemoryRegion region;
    private CmChannel channel;
    private CmId id;
    private int sent;
    private boolean failed;

    /** {@code pause} lets a few milliseconds pass. */
    public HandEnd(Fabric fabric, String device, InetAddress address, Runnable pause) throws FabricException {
        this.fabric = fabric;
        this.address = address;
        this.pause = pause;
        context = own(fabric.verbs().open(device));
        memory = own(fabric.allocate(2L * DEPTH * SLOT)).segment();
        ProtectionDomain domain = own(context.allocateDomain());
        completions = own(own(context.createChannel()).createQueue(4 * DEPTH, 0));
        region = own(domain.register(memory, AccessFlags.LOCAL_WRITE));
        queuePair = own(domain.createQueuePair(completions, new QueuePairShape(DEPTH, DEPTH, 1, 0)));
        queuePair.modify(new Transition.Init(1, 0, 0));
    }

    /** Returns one for a new process on a simulated host. */
    public static HandEnd on(Stage stage, dev.hawser.testkit.sim.Host host) throws FabricException {
        return new HandEnd(host.newProcess(), host.device().name(), host.address(), stage::pause);
    }

    public Fabric fabric() {
        return fabric;
    }

    /** Posts receives, which are not posted again. */
    public HandEnd receive(int count, int bytes) throws FabricException {
        for (int slot = 0; slot < count; slot++) {
            queuePair.stageReceive(slot, region.address() + (long) slot * SLOT, bytes, region.localKey());
        }
        queuePair.postReceives();
        return this;
    }

    /** Connects directly, as Ceph does. */
    public void connectTo(int number, int psn, Gid gid) throws FabricException {
        int gidIndex = context.queryGids(1).stream()
                .filter(entry -> entry.gid().equals(Gid.of(address)))
                .toList()
                .getLast()
                .index();
        queuePair.modify(new Transition.ReadyToReceive(
                new Transition.Route(1, 0, 0, true, gid, gidIndex, 6, 0, 0), 1024, number, psn, 0, 12));
        queuePair.modify(new Transition.ReadyToSend(0xabc, 14, 6, 7, 0));
    }

    /** Returns the event that answered, having connected if that is an accept. */
    public CmEvent dial(InetSocketAddress to, byte[] data) throws FabricException {
        id = own(channel().createId(0));
        id.resolveAddress(address, to, 30_000);
        nextEvent();
        id.resolveRoute(30_000);
        nextEvent();
        id.connect(queuePair.number(), data, OneSided.NONE);
        CmEvent answer = nextEvent();
        if (answer.kind() == CmEvent.Kind.CONNECT_RESPONSE) {
            id.ready(queuePair, TUNING);
            id.establish();
        }
        return answer;
    }

    public InetSocketAddress listen() throws FabricException {
        return own(channel().listen(new InetSocketAddress(address, 0), 1, 0)).localAddress();
    }

    /** Accepts the next request, and returns its private data. */
    public byte[] accept(byte[] data) throws FabricException {
        CmEvent request = nextEvent();
        id = own(request.id());
        id.ready(queuePair, TUNING);
        id.accept(queuePair.number(), data, OneSided.NONE);
        return request.data();
    }

    public void disconnect() throws FabricException {
        id.disconnect();
    }

    public CmEvent nextEvent() throws FabricException {
        for (int i = 0; i < 20_000; i++) {
            CmEvent event = channel.nextEvent();
            if (event != null) {
                return event;
            }
            pause.run();
        }
        throw new AssertionError("no event came");
    }

    /** Posts a SEND, unless the queue pair has been seen to fail or has had its fill. */
    public void send(byte[] bytes) throws FabricException {
        if (!failed && sent < DEPTH) {
            long at = (long) (DEPTH + sent) * SLOT;
            MemorySegment.copy(bytes, 0, memory, ValueLayout.JAVA_BYTE, at, bytes.length);
            queuePair.stageSend(DEPTH + sent++, QueuePairHandle.SIGNALLED);
            if (bytes.length > 0) {
                queuePair.stageEntry(region.address() + at, bytes.length, region.localKey());
            }
            queuePair.postSends();
            poll();
        }
    }

    /** Waits for the next SEND. */
    public byte[] next() throws FabricException {
        for (int i = 0; i < 20_000 && heard.isEmpty(); i++) {
            poll();
        }
        return heard.remove();
    }

    public void poll() throws FabricException {
        pause.run();
        for (int count; (count = completions.poll()) > 0; ) {
            for (int i = 0; i < count; i++) {
                failed |= completions.status(i) != WorkStatus.SUCCESS;
                if (!failed && completions.workId(i) < DEPTH) {
                    heard.add(memory.asSlice(completions.workId(i) * SLOT, completions.byteLength(i))
                            .toArray(ValueLayout.JAVA_BYTE));
                }
            }
        }
    }

    @Override
    public void close() throws FabricException {
        while (!handles.isEmpty()) {
            handles.pop().close();
        }
    }

    <T extends Handle> T own(T handle) {
        handles.push(handle);
        return handle;
    }

    private CmChannel channel() throws FabricException {
        channel = channel != null ? channel : own(fabric.verbs().openCmChannel());
        return channel;
    }
}
