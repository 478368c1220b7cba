package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.rdma.Request.Opcode;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A reliable connected queue pair: its states, and what may be posted in each. */
final class SimQueuePair extends SimHandle implements QueuePairHandle {
    private enum State {
        RESET,
        INIT,
        RTR,
        RTS,
        ERROR
    }

    private record Receive(long workId, long address, int length, int localKey) {}

    final SimDomain domain;
    private final SimContext context;
    private final QueuePairShape shape;
    private final long pinnedBytes;
    private final int number;
    private final WorkQueue sends;
    private final WorkQueue receives;
    private final @Nullable Receive[] receiveRing;
    private int nextReceive;
    private State state = State.RESET;
    private BooleanSupplier idIsOpen = () -> false;
    private Runnable onError = () -> {};
    private boolean mustListenFirst;
    private int access;
    private int port;
    private int partitionKey;
    private long lastArrivalNs;
    private @Nullable Path path;
    private @Nullable Responder responder;
    private @Nullable Requester requester;

    SimQueuePair(SimProcess process, SimDomain domain, SimCompletionQueue queue, QueuePairShape shape, long pinned) {
        super(process, Kind.QUEUE_PAIR, domain, queue);
        this.domain = domain;
        this.context = domain.context;
        this.shape = shape;
        this.pinnedBytes = pinned;
        this.sends = new WorkQueue(this, ".send", world, queue, shape.sendDepth());
        this.receives = new WorkQueue(this, ".recv", world, queue, shape.receiveDepth());
        this.receiveRing = new Receive[Math.max(1, shape.receiveDepth())];
        this.number = context.device.enrol(this);
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int inlineLimit() {
        return shape.inlineBytes();
    }

    @Override
    public void modify(Transition transition) throws FabricException {
        context.device.record(transition);
        world.log(this, "is asked for", transition);
        switch (transition) {
            case Transition.Init init -> {
                begin(Call.TO_INIT, State.RESET, init);
                List<Integer> keys = context.device.port(init.port()).partitionKeyTable();
                if (init.partitionIndex() >= keys.size()) {
                    throw process.failure(Call.TO_INIT, Errno.EINVAL);
                }
                access = init.access();
                port = init.port();
                partitionKey = keys.get(init.partitionIndex());
                state = State.INIT;
            }
            case Transition.ReadyToReceive rtr -> {
                begin(Call.TO_READY_TO_RECEIVE, State.INIT, rtr);
                path = new Path(context.device.port(port), partitionKey, rtr, sourceOf(rtr.route()));
                responder = new Responder(this, receives, world, path);
                state = State.RTR;
            }
            case Transition.ReadyToSend rts -> {
                begin(Call.TO_READY_TO_SEND, State.RTR, rts);
                requester = new Requester(this, sends, world, Objects.requireNonNull(path), rts);
                state = State.RTS;
            }
            case Transition.Fail _ -> {
                enter(Call.TO_ERROR);
                context.needHardware(Call.TO_ERROR);
                enterError();
            }
        }
    }

    /**
     * On iWARP, ties this queue pair to an RDMA-CM id. The id must be closed first, and is told when the queue
     * pair fails.
     */
    void tieTo(BooleanSupplier open, Runnable failed) {
        idIsOpen = open;
        onError = failed;
    }

    /** Moves from INIT straight to RTS, as an iWARP driver does when it connects. */
    void connectByDriver(Transition.ReadyToReceive rtr, Transition.ReadyToSend rts, boolean sendsFirst) {
        if (state != State.INIT) {
            world.violation(this, "was connected in " + state);
            return;
        }
        Port local = context.device.port(port);
        path = new Path(local, partitionKey, rtr, local.slot(rtr.route().gidIndex()));
        responder = new Responder(this, receives, world, path);
        requester = new Requester(this, sends, world, path, rts);
        mustListenFirst = !sendsFirst;
        state = State.RTS;
    }

    /** Replaces the access flags of INIT, as RDMA-CM's own step to INIT does. */
    void allow(int flags) {
        access = flags;
    }

    boolean allows(int flag) {
        return (access & flag) != 0;
    }

    boolean hasFailed() {
        return state == State.ERROR;
    }

    private boolean isIwarp() {
        return context.device.profile().link() == Profile.Link.IWARP;
    }

    private void begin(Call call, State from, Transition transition) throws FabricException {
        enter(call);
        context.needDevice(call);
        if (state == State.ERROR) {
            // Not a violation: the device may have entered ERROR by itself a moment ago.
            throw process.failure(call, Errno.EINVAL);
        }
        String rule = state == from
                ? Attributes.brokenRule(transition, context.device, port)
                : transition + " is illegal in " + state;
        if (rule != null) {
            throw misuse(call, Errno.EINVAL, rule);
        }
    }

    private Port.@Nullable Slot sourceOf(Transition.Route route) throws FabricException {
        if (!route.global()) {
            return null;
        }
        Port.Slot source = context.device.port(port).slot(route.gidIndex());
        if (source == null || source.entry().gid().isIpv4() != route.remoteGid().isIpv4()) {
            throw process.failure(Call.TO_READY_TO_RECEIVE, source == null ? Errno.ENODATA : Errno.EINVAL);
        }
        return source;
    }

    @Override
    public void stageReceive(long workId, long address, int length, int localKey) {
        receiveRing[nextReceive] = new Receive(workId, address, length, localKey);
        stageReceivesAgain(1);
    }

    @Override
    public void stageReceivesAgain(int count) {
        for (int i = 0; i < count; i++) {
            Receive place = Objects.requireNonNull(receiveRing[nextReceive], "a receive that was never written");
            Request request = new Request(Opcode.RECEIVE, place.workId(), SIGNALLED);
            request.add(domain, place.address(), place.length(), place.localKey());
            receives.stage(request);
            nextReceive = (nextReceive + 1) % receiveRing.length;
        }
    }

    @Override
    public void stageSend(long workId, int flags) {
        sends.stage(new Request(Opcode.SEND, workId, flags));
    }

    @Override
    public void stageRead(long workId, int flags, long remoteAddress, int remoteKey) {
        stageRemote(new Request(Opcode.READ, workId, flags), remoteAddress, remoteKey);
    }

    @Override
    public void stageWrite(long workId, int flags, long remoteAddress, int remoteKey) {
        stageRemote(new Request(Opcode.WRITE, workId, flags), remoteAddress, remoteKey);
    }

    private void stageRemote(Request request, long remoteAddress, int remoteKey) {
        request.remoteAddress = remoteAddress;
        request.remoteKey = remoteKey;
        sends.stage(request);
    }

    @Override
    public void stageBind(long workId, MemoryWindow window, MemoryRegion region, long address, long length, int flags) {
        Request request = new Request(Opcode.BIND, workId, SIGNALLED);
        request.binding = new SimWindow.Binding(
                (SimWindow) window, window.remoteKey(), this, (SimRegion) region, address, length, flags);
        sends.stage(request);
    }

    @Override
    public void stageInvalidate(long workId, MemoryWindow window) {
        Request request = new Request(Opcode.INVALIDATE, workId, SIGNALLED);
        request.invalidated = (SimWindow) window;
        request.invalidated.nextKey();
        sends.stage(request);
    }

    @Override
    public void stageEntry(long address, int length, int localKey) {
        if (sends.staged.isEmpty() || length <= 0) {
            world.violation(this, "a scatter entry is empty, which some devices read as 2 GiB, or has no request");
        } else {
            sends.staged.getLast().add(domain, address, length, localKey);
        }
    }

    @Override
    public void postReceives() throws FabricException {
        post(Call.POST_RECEIVES, receives);
    }

    @Override
    public void postSends() throws FabricException {
        post(Call.POST_SENDS, sends);
    }

    private void post(Call call, WorkQueue queue) throws FabricException {
        try {
            try {
                enter(call);
            } catch (FabricException e) {
                if (!isClosed() && !queue.staged.isEmpty()) {
                    accept(call, queue, world.random().nextInt(queue.staged.size()));
                }
                throw e;
            }
            accept(call, queue, queue.staged.size());
            if (state == State.ERROR && isIwarp() && queue == sends) {
                throw process.failure(call, Errno.ENOTCONN);
            }
        } finally {
            queue.staged.clear();
            if (state == State.ERROR && isIwarp()) {
                queue.discard();
            } else if (state == State.ERROR) {
                queue.flush();
            }
        }
    }

    private void accept(Call call, WorkQueue queue, int count) throws FabricException {
        for (int i = 0; i < count; i++) {
            Request request = queue.staged.get(i);
            if (state.compareTo(queue == sends ? State.RTS : State.INIT) < 0) {
                throw misuse(call, Errno.EINVAL, "posted in " + state);
            }
            if (!request.isMapped()) {
                world.violation(queue, "request " + Long.toHexString(request.workId) + " has a wrong key or bounds");
            }
            if (queue == sends) {
                acceptSend(request);
            } else {
                acceptReceive(request);
            }
        }
    }

    private void acceptSend(Request request) throws FabricException {
        if (request.entries.size() > shape.sendEntries() || (request.has(INLINE) && request.length > inlineLimit())) {
            throw misuse(Call.POST_SENDS, Errno.EINVAL, "a send has more entries or inline bytes than " + shape);
        }
        if (request.has(INLINE) && request.entries.size() > 1) {
            throw misuse(
                    Call.POST_SENDS, Errno.EINVAL, "older irdma drivers send only the first entry of an inline send");
        }
        if (request.binding != null && request.binding.length() > MemoryWindow.MAX_BYTES) {
            throw misuse(Call.POST_SENDS, Errno.EOPNOTSUPP, "mlx5 binds no more than 2 GiB");
        }
        int readsIssued = requester == null ? 1 : requester.readsIssued(); // No requester: failed, only flushes.
        String rule = Opcodes.brokenRule(request, isIwarp(), readsIssued);
        if (rule != null) {
            throw misuse(Call.POST_SENDS, Errno.EINVAL, rule);
        }
        if (mustListenFirst && state == State.RTS && !world.allowsForeignWires()) {
            world.violation(sends, "on iWARP the connecting side sends first");
        }
        if (request.opcode == Opcode.SEND
                && request.length == 0
                && state != State.ERROR
                && !world.allowsForeignWires()) {
            world.violation(sends, "an empty SEND, which some fabrics drop");
        }
        if (request.isMapped() && request.opcode != Opcode.READ) {
            request.snapshot();
            if (request.has(INLINE)) {
                request.entries.clear();
            }
        }
        sends.accept(Call.POST_SENDS, request);
        if (request.opcode == Opcode.READ && request.length > 0 && request.isMapped()) {
            request.scribble();
        }
        if (state == State.RTS) {
            Objects.requireNonNull(requester).posted(request);
        }
    }

    private void acceptReceive(Request request) throws FabricException {
        SimRegion region = request.entries.getFirst().region();
        if (region != null && !region.allows(AccessFlags.LOCAL_WRITE)) {
            throw misuse(Call.POST_RECEIVES, Errno.EINVAL, region + " has no local write access");
        }
        receives.accept(Call.POST_RECEIVES, request);
        if (request.isMapped()) {
            request.scribble();
        }
    }

    void emit(Packet packet) {
        lastArrivalNs = context.device.network().carry(Objects.requireNonNull(path), packet, lastArrivalNs);
    }

    void arrive(Path sender, Port at, Packet packet) {
        if (state == State.ERROR || path == null || !path.accepts(sender, at)) {
            world.log(this, "ignores a packet with PSN %d", packet.psn(), 0);
        } else if (packet instanceof Packet.Message message) {
            mustListenFirst = false;
            Objects.requireNonNull(responder).take(message);
        } else if (requester != null) {
            requester.answered(packet);
        }
    }

    void enterError() {
        world.log(this, "is in ERROR");
        state = State.ERROR;
        sends.flush();
        receives.flush();
        onError.run();
    }

    /** Enters ERROR because of a fault in the device. */
    void breakDown() {
        breakDown("IBV_EVENT_QP_FATAL");
    }

    void breakDown(String event) {
        context.raise(new DeviceEvent(DeviceEvent.Kind.QUEUE_PAIR_FAILED, number, event), this);
        enterError();
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        if (idIsOpen.getAsBoolean()) {
            throw misuse(call, Errno.EBUSY, "would wait for ever for its id to be closed");
        }
        context.needHardware(call);
        if (domain.boundWindows()
                .anyMatch(bound -> bound.queuePair() == this && !bound.window().isStuck())) {
            world.violation(this, "destroyed while a window is bound to it");
        }
    }

    @Override
    protected void release() {
        state = State.ERROR;
        if (responder != null) {
            responder.endCopy();
        }
        boolean leaveCompletions = context.device.profile().software();
        sends.destroy(leaveCompletions);
        receives.destroy(leaveCompletions);
        context.withdrawEvents(this);
        context.device.forget(number);
        process.pinned().add(-pinnedBytes);
    }
}
