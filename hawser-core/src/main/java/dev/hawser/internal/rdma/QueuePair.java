package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Domain;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.Endpoint;
import java.lang.System.Logger.Level;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reliable connected queue pair: its state machine, its send queue's accounts, and its teardown. Each subclass stages
 * the requests of one role. One-sided work has queue pairs of its own, one for each direction, because an access that is
 * refused or revoked ends the queue pair that it came through.
 *
 * <p>Teardown is one path, whatever caused it: stop posting, force ERROR, account for every request or reach the
 * deadline, destroy, and only then give the buffers back.
 */
public abstract sealed class QueuePair extends Owner implements Evictable
        permits TwoSidedQueuePair, InitiatorQueuePair, TargetQueuePair {
    /** What a queue pair tells its user, on the loop. */
    public interface Events {
        /** Requests of the send queue have completed. */
        void onSendsDone();

        /** The queue pair has begun to close because of a fault. {@code byPeer} if the peer may have closed its own. */
        void onFailure(String cause, boolean byPeer);

        /** The device has let go: it touches no memory for this queue pair any more. Told once, and last. */
        default void onFenced() {}
    }

    public static final int SEND_DEPTH = 32;

    /** How long flushed requests are awaited. Some devices never complete them all. */
    private static final long DRAIN_NS = 500_000_000;

    // What a slot of each ring pins on mlx5, whose send slots are the largest, and on irdma, whose receive slots are.
    private static final int SEND_SLOT_BYTES = 512;
    private static final int RECEIVE_SLOT_BYTES = 32;

    /** The receive queue's depth for a role that posts no receives. */
    static final int UNUSED_RECEIVES = 4;

    /** Credits rule out receiver-not-ready, so it is a peer's fault, and is not retried for ever. */
    static final int RNR_RETRIES = 6;

    final Device device;
    final WorkRing sends;
    private final LocalPort local;
    private final Addressing addressing;
    private final Events events;
    private final int sendDepth;
    private final int receiveDepth;
    private final boolean iwarp;
    private final PinBudget.Share rings;
    private final Timer drainDeadline = timer(this::stopDraining);
    private QueuePairState state = QueuePairState.RESET;
    private @Nullable QueuePairHandle handle;
    private @Nullable Completions completions;
    private @Nullable Domain ownDomain;

    private String awaited = "";
    private long workIdBase;

    private boolean sendsStaged;
    private boolean draining;
    private boolean wasConnected;
    private boolean destroyedElsewhere;
    private boolean fenced;

    QueuePair(LocalPort local, int sendDepth, Addressing addressing, Events events) {
        super(local.device().loop(), "queue-pair");
        this.local = local;
        this.device = local.device();
        this.iwarp = device.info().iwarp();
        this.addressing = addressing;
        this.events = events;
        this.sendDepth = sendDepth;
        this.receiveDepth = addressing.receiveDepth();
        this.sends = new WorkRing(sendDepth);
        this.rings = device.budget().newShare();
    }

    /** Creates the queue pair and moves it to INIT, where receives can be posted. */
    public void open() throws FabricException {
        rings.reserve(
                (long) sends.slots() * SEND_SLOT_BYTES + (long) WorkRing.slotsFor(receiveDepth) * RECEIVE_SLOT_BYTES,
                PinBudget.Need.ESSENTIAL);
        Completions queue = device.admit(this, entries());
        workIdBase = queue.join(this, entries());
        completions = queue;
        if (needsOwnDomain()) {
            ownDomain = device.openDomain();
        }
        handle = device.createQueuePair(domain(), queue, sendDepth, receiveDepth);
        addressing.setNumber(handle.number());
        move(new Transition.Init(
                local.port().number(),
                local.partitionIndex(),
                addressing.oneSided().access()));
    }

    /** Returns where the memory of its requests has to be registered, once it is open. */
    public Domain domain() {
        return ownDomain != null ? ownDomain : device.domain();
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

    /** Returns whether a send can be staged. One slot is kept back for the marker that teardown posts. */
    public boolean canSend() {
        return state == QueuePairState.RTS && sends.outstanding() < sendDepth - 1;
    }

    /** Returns how many requests of the send queue have not completed. */
    public int outstanding() {
        return sends.outstanding();
    }

    /** Stages a signalled SEND of no bytes. */
    public void stageEmpty() {
        handle().stageSend(claimSlot(), QueuePairHandle.SIGNALLED);
    }

    /** Posts what is staged. Receives go first, because the sends may grant them as credits. */
    public void post() throws FabricException {
        if (isOpen()) {
            postReceives();
        }
        if (sendsStaged && isOpen()) {
            sendsStaged = false;
            handle().postSends();
        }
    }

    /** Closes the queue pair and tells its user why. Does nothing if it is closing already. */
    public void fail(String cause) {
        fail(cause, false);
    }

    /** Posts, or else fails. On iWARP a post fails once the peer has closed its queue pair. */
    public void postOrFail() {
        try {
            post();
        } catch (FabricException e) {
            failPost(e);
        }
    }

    void failPost(FabricException error) {
        fail(error.getMessage() + " on " + local, isIwarp());
    }

    void failByPeer(String cause) {
        fail(cause, true);
    }

    Addressing addressing() {
        return addressing;
    }

    /** Returns the upper bits of all its work ids. */
    long workIdBase() {
        return workIdBase;
    }

    /** Returns the work id for a request that the caller stages now. */
    long claimSlot() {
        assert loop().inLoop() && sends.outstanding() < sendDepth;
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

    /** Takes a completion from its slot of the completion queue, which may be an earlier queue pair's. */
    void completed(CompletionQueue queue, int index, long workId) {
        if ((workId ^ workIdBase) >>> 16 != 0) {
            return;
        }
        try {
            int status = queue.status(index);
            if (status != WorkStatus.SUCCESS) {
                completedBadly(status, queue.vendorError(index));
            }
            boolean report = status == WorkStatus.SUCCESS && reportsCompletions();
            if ((workId & WorkRing.RECEIVE) != 0) {
                receiveCompleted(queue.byteLength(index), report);
            } else {
                sends.finishThrough((int) workId & WorkRing.INDEX_MASK);
                if (report) {
                    events.onSendsDone();
                }
            }
            if (draining) {
                advance();
            }
        } catch (Throwable e) {
            crashed(e);
        }
    }

    // ---- What a role may change

    /** A region's remote key is good on every queue pair of its domain, so a role that hands one out gets a domain to itself. */
    boolean needsOwnDomain() {
        return false;
    }

    void postReceives() throws FabricException {}

    int outstandingReceives() {
        return 0;
    }

    /** {@code report} is false if it failed, or came too late for the user. */
    void receiveCompleted(int length, boolean report) {}

    boolean reportsCompletions() {
        return isOpen();
    }

    void completedBadly(int status, int vendorError) {
        if (isOpen()) {
            failWithStatus(status, vendorError);
        }
    }

    /** Told before the set-up acts on the event, which it does not if this closes the queue pair. */
    void onCmEvent(CmEvent event) {}

    /** siw flushes nothing that is posted after ERROR, so on iWARP destroying is the fence, unless that has to wait. */
    boolean drainsBeforeDestroying() {
        return !iwarp || children(CmConnection.class).stream().anyMatch(CmConnection::mayBlock);
    }

    /** An unsignalled send that succeeded never completes by itself, so a signalled marker behind it accounts for it. */
    void postDrainMarker() throws FabricException {
        stageEmpty();
        handle().postSends();
    }

    /** Returns whether the device may still touch memory for it. */
    boolean mayUseMemory() {
        return sends.outstanding() + outstandingReceives() > 0;
    }

    /** The device has let go of them. */
    void releaseBuffers() {}

    // ---- Teardown

    boolean wasConnected() {
        return wasConnected;
    }

    void failWithStatus(int status, int vendorError) {
        String vendor = vendorError == 0 ? "" : ", vendor error 0x" + Integer.toHexString(vendorError);
        fail(WorkStatus.describe(status) + vendor + " on " + detail(), iwarp);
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
            if (!drainsBeforeDestroying()) {
                return;
            }
            postReceives();
            if (sends.outstanding() > 0) {
                postDrainMarker();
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
        return !draining || sends.outstanding() + outstandingReceives() == 0;
    }

    @Override
    protected void release() throws FabricException {
        if (handle != null) {
            handle.close();
        }
        if (handle == null && mayUseMemory() && !destroyedElsewhere) {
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
        assert !isOpen() : "the device may still use the buffers";
        fenced = true;
        sends.finish(sends.outstanding());
        releaseBuffers();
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
