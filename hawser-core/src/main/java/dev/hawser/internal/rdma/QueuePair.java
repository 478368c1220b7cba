package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Domain;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.Endpoint;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reliable connected queue pair: its state machine, both ends' metadata, and every buffer that the device may touch.
 *
 * <p>Teardown is one path, whatever caused it: stop posting, force ERROR, account for every request or reach the
 * deadline, destroy, and only then give the buffers back.
 */
public final class QueuePair extends Owner implements Evictable {

    public static final int SEND_DEPTH = 32;

    /** The part of a reserved buffer that each send slot has for a short frame of its own. */
    public static final int SLOT_BYTES = 128;

    /** How long flushed requests are awaited. Some devices never complete them all. */
    private static final long DRAIN_NS = 500_000_000;

    /** Some devices free a slot only when a later completion is polled, so every so many sends is signalled. */
    private static final int SIGNAL_EVERY = SEND_DEPTH / 2;

    /**
     * siw hands an unsignalled send of this size to TCP by reference, and a later completion does not mean that TCP has
     * read it. A buffer that was reused then would change on the wire. It copies a signalled one.
     */
    private static final int SIW_ZERO_COPY_BYTES = 4096;

    // What a slot of each ring pins on mlx5, whose send slots are the largest, and on irdma, whose receive slots are.
    private static final int SEND_SLOT_BYTES = 512;
    private static final int RECEIVE_SLOT_BYTES = 32;

    private static final int LEAST_RECEIVES = 4;
    private static final int RECEIVE = WorkRing.INDEX_MASK + 1;

    private final LocalPort local;
    private final Device device;
    private final Duty duty;
    private final Addressing addressing;
    private final QueuePairEvents events;
    private final int sendDepth;
    private final int receiveDepth;
    private final boolean iwarp;
    private final WorkRing sends;
    private final ReceiveRing receives;
    private final PinBudget.Share rings;
    private final Timer drainDeadline = timer(this::stopDraining);
    private final List<Chunk> reserved = new ArrayList<>();
    private QueuePairState state = QueuePairState.RESET;
    private @Nullable QueuePairHandle handle;
    private @Nullable Completions completions;
    private @Nullable Domain ownDomain;

    private String awaited = "";
    private long workIdBase;

    /** The work id of every receive, if they hold a path's frames. No request has the id 0. */
    private long frameId;

    private int inlineLimit;
    private int unsignalled;

    private long slotsAddress;
    private int slotsKey;

    private boolean sendsStaged;
    private boolean receivesStaged;
    private boolean draining;
    private boolean wasConnected;
    private boolean destroyedElsewhere;
    private boolean fenced;

    public QueuePair(LocalPort local, Duty duty, Options options, int psn, QueuePairEvents events) {
        this(
                local,
                duty,
                SEND_DEPTH,
                duty.isOneSided() ? LEAST_RECEIVES : options.get(Option.RECEIVE_DEPTH),
                options,
                psn,
                events);
    }

    public QueuePair(
            LocalPort local,
            Duty duty,
            int sendDepth,
            int receiveDepth,
            Options options,
            int psn,
            QueuePairEvents events) {
        super(local.device().loop(), "queue-pair");
        this.local = local;
        this.device = local.device();
        this.iwarp = device.info().iwarp();
        this.addressing = new Addressing(local, duty, options, psn, receiveDepth);
        this.duty = duty;
        this.events = events;
        this.sendDepth = sendDepth;
        this.receiveDepth = receiveDepth;
        this.sends = new WorkRing(sendDepth);
        this.receives = new ReceiveRing(receiveDepth);
        this.rings = device.budget().newShare();
    }

    /** Creates the queue pair and moves it to INIT, where receives can be posted. */
    public void open() throws FabricException {
        rings.reserve(
                (long) sends.slots() * SEND_SLOT_BYTES + (long) receives.slots() * RECEIVE_SLOT_BYTES,
                PinBudget.Need.ESSENTIAL);
        Completions queue = device.admit(this, entries());
        workIdBase = queue.join(this, entries());
        completions = queue;
        frameId = duty == Duty.MESSAGES ? workIdBase | RECEIVE : 0;
        if (duty.needsOwnDomain(device.info())) {
            ownDomain = device.openDomain();
        }
        handle = device.createQueuePair(domain(), queue, sendDepth, receiveDepth);
        addressing.setNumber(handle.number());
        inlineLimit = handle.inlineLimit();
        move(new Transition.Init(
                local.port().number(),
                local.partitionIndex(),
                addressing.oneSided().access()));
    }

    /** Returns where the memory of its requests has to be registered, once it is open. */
    public Domain domain() {
        return ownDomain != null ? ownDomain : device.domain();
    }

    /** Returns a small pinned buffer that stays this queue pair's until it has been destroyed. */
    public Chunk reserveBuffer() throws FabricException {
        Chunk buffer = device.takeBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL);
        reserved.add(buffer);
        return buffer;
    }

    /** Reserves the buffer that holds a slot for each send. */
    public Chunk reserveSlots() throws FabricException {
        Chunk slots = reserveBuffer();
        Mapping pin = Objects.requireNonNull(device.pin(slots));
        slotsAddress = slots.address(pin, 0);
        slotsKey = pin.key();
        return slots;
    }

    public LocalPort local() {
        return local;
    }

    /** Returns what the peer needs in order to connect. */
    public Endpoint endpoint() {
        return addressing.own();
    }

    /** Returns what RDMA-CM has yet to deliver, or nothing. */
    public String awaited() {
        return state == QueuePairState.RTS ? "" : awaited;
    }

    /** Stages a receive of up to {@code length} bytes into a pinned buffer. */
    public void stageReceive(Chunk buffer, int offset, int length) {
        if (isOpen()) {
            Mapping pin = Objects.requireNonNull(device.pin(buffer));
            handle().stageReceive(workIdBase | RECEIVE, buffer.address(pin, offset), length, pin.key());
            receives.add(buffer);
            receivesStaged = true;
        }
    }

    /** For a queue pair that keeps its receives: stages those that completed longest ago, as they were. */
    public void stageReceivesAgain(int count) {
        handle().stageReceivesAgain(count);
        receives.addAgain(count);
        receivesStaged = true;
    }

    /** Returns the size of the receive that {@link #stageReceivesAgain} would stage. */
    public int nextReceiveBytes() {
        return receives.next().capacity();
    }

    /** Returns whether a send can be staged. One slot is kept back for the marker that teardown posts. */
    public boolean canSend() {
        return state == QueuePairState.RTS && sends.outstanding() < sendDepth - 1;
    }

    /** Returns how many requests of the send queue have not completed. */
    public int outstanding() {
        return sends.outstanding();
    }

    /** Returns the offset of the slot that the next send will have, and no request in flight has. */
    public int nextSlot() {
        return sends.nextSlot() * SLOT_BYTES;
    }

    /**
     * Stages a SEND of the first bytes of the next slot.
     *
     * @param signalled whether its completion is needed promptly, to get a buffer back
     */
    public void stageSlot(int length, boolean signalled) {
        long address = slotsAddress + nextSlot();
        QueuePairHandle queue = handle();
        queue.stageSend(claimSlot(), signalFlag(signalled) | (length <= inlineLimit ? QueuePairHandle.INLINE : 0));
        queue.stageEntry(address, length, slotsKey);
    }

    /** Like {@link #stageSlot(int, boolean)}, with a range of a pinned buffer after them. It is never inline, since older irdma drivers would drop that range. */
    public void stageSlot(int length, Chunk body, Mapping pin, int offset, int bodyLength, boolean signalled) {
        long address = slotsAddress + nextSlot();
        handle().stageSend(claimSlot(), signalFlag(signalled || (iwarp && length + bodyLength >= SIW_ZERO_COPY_BYTES)));
        handle().stageEntry(address, length, slotsKey);
        handle().stageEntry(body.address(pin, offset), bodyLength, pin.key());
        sends.hold(body);
    }

    /** Like {@link #stageSlot(int, boolean)} and then {@link #postOrFail}, when no other send is staged. */
    public void postSlot(int length) {
        long address = slotsAddress + nextSlot();
        int flags = signalFlag(false) | (length <= inlineLimit ? QueuePairHandle.INLINE : 0);
        try {
            if (receivesStaged) {
                post();
            }
            handle().postSend(workIdBase | sends.add(), flags, address, length, slotsKey);
        } catch (FabricException e) {
            failPost(e);
        }
    }

    /** Stages a signalled SEND of no bytes. */
    public void stageEmpty() {
        handle().stageSend(claimSlot(), signalFlag(true));
    }

    /**
     * Stages a signalled READ or WRITE. The caller keeps the local memory until it has completed, or until {@link QueuePairEvents#onFenced}. A READ of no bytes names no memory.
     */
    public void stageTransfer(boolean write, long address, int length, int key, long remoteAddress, int remoteKey) {
        if (write) {
            handle().stageWrite(claimSlot(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        } else {
            handle().stageRead(claimSlot(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        }
        if (length > 0) {
            handle().stageEntry(address, length, key);
        }
    }

    /** Stages a signalled SEND of a range, which may be empty, of a pinned buffer. */
    public void stageWhole(Chunk buffer, int offset, int length) {
        if (length == 0) {
            stageEmpty();
            return;
        }
        Mapping pin = Objects.requireNonNull(device.pin(buffer));
        handle().stageSend(claimSlot(), signalFlag(true) | (length <= inlineLimit ? QueuePairHandle.INLINE : 0));
        handle().stageEntry(buffer.address(pin, offset), length, pin.key());
        sends.hold(buffer);
    }

    private int signalFlag(boolean wanted) {
        if (!wanted && ++unsignalled < SIGNAL_EVERY) {
            return 0;
        }
        unsignalled = 0;
        return QueuePairHandle.SIGNALLED;
    }

    /** Posts what is staged. Receives go first, because the sends may grant them as credits. */
    public void post() throws FabricException {
        if (receivesStaged && isOpen()) {
            receivesStaged = false;
            handle().postReceives();
        }
        if (sendsStaged && isOpen()) {
            sendsStaged = false;
            handle().postSends();
        }
    }

    /** Closes the queue pair and tells its user why. Does nothing if it is closing already. */
    public void fail(String cause) {
        if (duty.reportsWhileClosing() && isOpen()) {
            failOnceDrained(cause);
        } else {
            fail(cause, false);
        }
    }

    /** Posts, or else fails. On iWARP a post fails once the peer has closed its queue pair. */
    public void postOrFail() {
        try {
            post();
        } catch (FabricException e) {
            failPost(e);
        }
    }

    private void failPost(FabricException error) {
        fail(error.getMessage() + " on " + local, isIwarp());
    }

    void failByPeer(String cause) {
        fail(cause, true);
    }

    Addressing addressing() {
        return addressing;
    }

    QueuePairEvents events() {
        return events;
    }

    /** Returns the work id for a request that the caller stages now. */
    long claimSlot() {
        sendsStaged = true;
        return workIdBase | sends.add();
    }

    public boolean isIwarp() {
        return iwarp;
    }

    void awaits(String what) {
        awaited = what;
    }

    void movedByCm(QueuePairState reached) {
        state = reached;
    }

    /** Gives up the handle, once closing, to a thread that can afford to block while it destroys it. */
    Handle surrender() {
        Handle surrendered = handle();
        handle = null;
        return () -> {
            surrendered.close();
            loop().execute(() -> guarded(this::onDestroyedElsewhere));
        };
    }

    int number() {
        return addressing.number();
    }

    void completed(CompletionQueue queue, int index, long workId) {
        if (workId == frameId && isOpen() && queue.status(index) == WorkStatus.SUCCESS && receives.outstanding() > 0) {
            // A path deals with whatever its frames throw.
            events.onReceive(receives.completed(), queue.byteLength(index));
        } else if ((workId ^ workIdBase) >>> 16 == 0) {
            completedOtherwise(queue, index, workId);
        }
    }

    private void completedOtherwise(CompletionQueue queue, int index, long workId) {
        try {
            int status = queue.status(index);
            if (status != WorkStatus.SUCCESS) {
                completedBadly(status, queue.vendorError(index));
            }
            boolean news = status == WorkStatus.SUCCESS && (isOpen() || duty.reportsWhileClosing());
            if ((workId & RECEIVE) == 0) {
                sends.finishThrough((int) workId & WorkRing.INDEX_MASK);
                if (news) {
                    events.onSendsDone();
                }
            } else if (receives.outstanding() > 0) {
                received(queue.byteLength(index), news);
            }
            if (draining) {
                advance();
            }
        } catch (Throwable e) {
            crashed(e);
        }
    }

    @Override
    protected void stop() {
        boolean mayBeInUse = state == QueuePairState.RTR || state == QueuePairState.RTS;
        wasConnected = state == QueuePairState.RTS;
        state = QueuePairState.ERROR;
        if (!mayBeInUse) {
            return;
        }
        try {
            handle().modify(new Transition.Fail());
            // siw flushes nothing that is posted from now on, so destroying is the fence, unless that has to wait.
            if (isIwarp()
                    && !(duty.reportsWhileClosing() && wasConnected)
                    && children(CmConnection.class).stream().noneMatch(CmConnection::mayBlock)) {
                return;
            }
            if (receivesStaged) {
                handle().postReceives();
            }
            // An unsignalled send that succeeded never completes by itself: a marker behind it accounts for it.
            if (sends.outstanding() > 0 && !duty.signalsEverySend()) {
                stageEmpty();
                handle().postSends();
            }
            draining = true;
            drainDeadline.after(DRAIN_NS);
        } catch (FabricException e) {
            // With no flush to wait for, destroying it at once is the fence.
            ErrorLog.LOG.log(Level.DEBUG, () -> "could not flush " + detail() + ": " + e.getMessage());
        }
    }

    @Override
    protected boolean settled() {
        return !draining || sends.outstanding() + receives.outstanding() == 0;
    }

    @Override
    protected void release() throws FabricException {
        if (handle != null) {
            handle.close();
        }
        boolean inUse = sends.outstanding() + receives.outstanding() > 0 || (duty.lends() && wasConnected);
        if (handle == null && inUse && !destroyedElsewhere) {
            // Surrendered, and not seen to be done with its memory.
            device.whenClosed(this::reclaim);
        } else {
            reclaim();
        }
        leaveDevice();
    }

    /** The device may still be using the buffers, so they wait until its whole context has gone. */
    @Override
    protected void releaseFailed(Throwable error) {
        device.fail("a queue pair could not be destroyed: " + error.getMessage());
        device.whenClosed(this::reclaim);
        leaveDevice();
    }

    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error on a queue pair", error);
        fail("internal error: " + error);
    }

    @Override
    protected String state() {
        return state.name();
    }

    @Override
    protected String detail() {
        return addressing.toString();
    }

    @Override
    protected long pinnedBytes() {
        return rings.bytes();
    }

    @Override
    public void evict(String why) {
        fail("its queue pair " + why, false);
    }

    QueuePairHandle handle() {
        return Objects.requireNonNull(handle);
    }

    private void completedBadly(int status, int vendorError) {
        boolean flushed = status == WorkStatus.FLUSHED;
        if (flushed && isOpen() && duty.reportsWhileClosing() && !isIwarp()) {
            failOnceDrained(WorkStatus.describe(status));
        } else if (isOpen() || (duty.reportsWhileClosing() && !flushed)) {
            events.onBadStatus(status);
            String vendor = vendorError == 0 ? "" : ", vendor error 0x" + Integer.toHexString(vendorError);
            fail(WorkStatus.describe(status) + vendor + " on " + detail(), isIwarp());
        }
    }

    /** A completion that has yet to be polled may name the cause better. */
    private void failOnceDrained(String cause) {
        whenClosed(() -> events.onFailure(cause, false));
        close();
    }

    private void fail(String cause, boolean byPeer) {
        if (isOpen()) {
            close();
            events.onFailure(cause, byPeer);
        }
    }

    private int entries() {
        return sendDepth + receiveDepth;
    }

    void move(Transition transition) throws FabricException {
        if (state.after(transition) == null) {
            throw new FabricException(detail(), Errno.EINVAL, transition + " is not legal in " + state);
        }
        FabricException failure = null;
        try {
            handle().modify(transition);
        } catch (FabricException e) {
            failure = e;
        }
        moved(transition, failure);
    }

    /** Takes the outcome of a legal transition. */
    void moved(Transition transition, @Nullable FabricException failure) throws FabricException {
        QueuePairState next = Objects.requireNonNull(state.after(transition));
        if (failure != null) {
            throw new FabricException(
                    "moving " + detail() + " from " + state + " to " + next + " with " + transition,
                    failure.errno(),
                    String.valueOf(failure.getMessage()));
        }
        state = next;
    }

    private void received(int length, boolean news) {
        if (duty == Duty.MESSAGES) {
            // It failed, or came too late. Its buffer stays in its place.
            var _ = receives.completed();
            return;
        }
        Chunk buffer = receives.takeCompleted();
        try {
            if (news) {
                events.onReceive(buffer, length);
            }
        } finally {
            buffer.release();
        }
    }

    private void stopDraining() {
        draining = false;
        advance();
    }

    private void onDestroyedElsewhere() {
        destroyedElsewhere = true;
        if (isClosed()) {
            reclaim();
        }
    }

    private void reclaim() {
        if (fenced) {
            return;
        }
        fenced = true;
        sends.finish(sends.outstanding());
        receives.clear();
        reserved.forEach(Chunk::release);
        reserved.clear();
        if (ownDomain == null) {
            events.onFenced();
        } else {
            ownDomain.whenClosed(events::onFenced);
            ownDomain.close();
        }
    }

    private void leaveDevice() {
        if (completions != null) {
            completions.leave(workIdBase, entries());
            completions = null;
        }
        rings.giveBack();
        device.dismiss(this);
    }
}
