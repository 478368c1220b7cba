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
 * A reliable connected queue pair: its state machine, the accounting of its send queue, and its teardown. Each subclass
 * stages the requests of one role. One-sided work has queue pairs of its own, one for each direction, because an access
 * that is refused or revoked puts its queue pair into ERROR.
 *
 * <p>Teardown has the same steps whatever caused it: stop posting, force ERROR, wait until every request has completed
 * or the drain deadline has passed, destroy the queue pair, and only then release the buffers.
 */
public abstract sealed class QueuePair extends Owner implements Evictable
        permits TwoSidedQueuePair, InitiatorQueuePair, TargetQueuePair {
    /** What a queue pair tells its user, on the loop. */
    public interface Events {
        /** Requests of the send queue have completed. */
        void onSendsDone();

        /**
         * The queue pair has begun to close because of a fault. {@code byPeer} is true if the cause may be that the
         * peer closed its own queue pair.
         */
        void onFailure(String cause, boolean byPeer);

        /** The device no longer accesses any memory for this queue pair. Called once, after every other callback. */
        default void onReclaimed() {}
    }

    public static final int SEND_DEPTH = 32;

    /** How long flushed requests are awaited. Some devices never complete them all. */
    private static final long DRAIN_NS = 500_000_000;

    /** The inline size that is asked for. One byte more would make mlx5's send entries 384 bytes long. */
    static final int INLINE_BYTES = 124;

    // The bytes that one queue entry pins in the worst case: mlx5 has the largest send entries, and irdma the largest
    // receive entries. A whole queue is rounded up to a power of two.
    private static final int SEND_WQE_BYTES = 320;
    private static final int RECEIVE_WQE_BYTES = 32;

    /** The receive queue's depth for a role that posts no receives. */
    static final int UNUSED_RECEIVES = 4;

    /** Credits rule out receiver-not-ready, so only a faulty peer causes it, and the retries are limited. */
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
    private boolean destroyedByOtherThread;
    private boolean reclaimed;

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
                (long) WorkRing.slotsFor(sendDepth * SEND_WQE_BYTES)
                        + WorkRing.slotsFor(receiveDepth * RECEIVE_WQE_BYTES),
                need());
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

    /** Returns the protection domain in which its requests' memory must be registered. Valid after {@link #open}. */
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

    /** Describes what the set-up still awaits from RDMA-CM, for error messages. Empty if it awaits nothing. */
    public String awaited() {
        return state == QueuePairState.RTS ? "" : awaited;
    }

    /** Returns whether a send can be staged. One send queue entry is kept free for {@link #postDrainMarker}. */
    public boolean canSend() {
        return state == QueuePairState.RTS && sends.outstanding() < sendDepth - 1;
    }

    /** Returns how many requests of the send queue have not completed. */
    public int outstanding() {
        return sends.outstanding();
    }

    /** Stages a signalled SEND of no bytes. */
    public void stageEmpty() {
        handle().stageSend(claimWorkId(), QueuePairHandle.SIGNALLED);
    }

    /** Posts what is staged. Receives go first, because the staged sends may announce them to the peer as credits. */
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

    /**
     * Posts what is staged, and fails the queue pair if that throws. On iWARP a post fails once the peer has closed its
     * queue pair.
     */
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
    long claimWorkId() {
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

    /**
     * Gives up the handle during teardown, so that another thread can make the destroy call, which may block. Closing
     * the returned handle destroys the queue pair and notifies the loop.
     */
    Handle detachHandle() {
        Handle surrendered = handle();
        handle = null;
        return () -> {
            surrendered.close();
            loop().execute(() -> guarded(this::onDestroyedByOtherThread));
        };
    }

    int number() {
        return addressing.number();
    }

    /**
     * Handles a completion whose work id has this queue pair's slot. One with another generation belongs to an earlier
     * queue pair in that slot, and is ignored.
     */
    void completed(CompletionQueue queue, int index, long workId) {
        if ((workId ^ workIdBase) >>> 16 != 0) {
            return;
        }
        try {
            int status = queue.status(index);
            if (status != WorkStatus.SUCCESS) {
                onErrorCompletion(status, queue.vendorError(index));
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

    // ---- Hooks for subclasses

    /**
     * Returns whether the queue pair needs a protection domain to itself. A region's remote key is valid on every queue
     * pair of its domain, so a role that hands out such keys does.
     */
    boolean needsOwnDomain() {
        return false;
    }

    PinBudget.Need need() {
        return PinBudget.Need.ESSENTIAL;
    }

    void postReceives() throws FabricException {}

    int outstandingReceives() {
        return 0;
    }

    /**
     * {@code report} is false if the user must not be told: the receive failed, or completed too late during closing.
     */
    void receiveCompleted(int length, boolean report) {}

    boolean reportsCompletions() {
        return isOpen();
    }

    void onErrorCompletion(int status, int vendorError) {
        if (isOpen()) {
            failWithStatus(status, vendorError);
        }
    }

    /** Called before the set-up handles the event. If this method closes the queue pair, the set-up skips the event. */
    void onCmEvent(CmEvent event) {}

    /** Handles completions that are waiting. Not for use while one is being handled. */
    final void pollCompletions() {
        if (completions != null) {
            var _ = completions.poll();
        }
    }

    /**
     * Returns whether teardown waits for flush completions. siw flushes nothing that is posted after ERROR, so on iWARP
     * the queue pair is destroyed at once, which also stops its memory accesses. It drains there only if destroying it
     * may block.
     */
    boolean drainsBeforeDestroying() {
        return !iwarp || children(CmConnection.class).stream().anyMatch(CmConnection::mayBlock);
    }

    /**
     * Posts a signalled empty send. An unsignalled send that succeeded has no completion of its own, so the marker's
     * completion is what shows that all earlier sends are done.
     */
    void postDrainMarker() throws FabricException {
        stageEmpty();
        handle().postSends();
    }

    /** Returns whether the device may still access memory for this queue pair. */
    boolean mayUseMemory() {
        return sends.outstanding() + outstandingReceives() > 0;
    }

    /** Releases the subclass's buffers. Called once the device no longer accesses them. */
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
            // There is no flush to wait for, so the queue pair is destroyed at once, which stops its memory accesses.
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
        if (handle == null && mayUseMemory() && !destroyedByOtherThread) {
            // Another thread has the handle and has not destroyed it yet, so the device may still use the buffers.
            device.whenClosed(this::reclaim);
        } else {
            reclaim();
        }
        leaveDevice();
    }

    /** The device may still be using the buffers, so they are released only after the device has closed. */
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

    /** Records the outcome of a legal transition: enters the new state, or throws {@code failure} with more detail. */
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

    private void onDestroyedByOtherThread() {
        destroyedByOtherThread = true;
        if (isClosed()) {
            reclaim();
        }
    }

    private void reclaim() {
        if (reclaimed) {
            return;
        }
        assert !isOpen() : "the device may still use the buffers";
        reclaimed = true;
        sends.finish(sends.outstanding());
        releaseBuffers();
        if (ownDomain == null) {
            events.onReclaimed();
        } else {
            ownDomain.whenClosed(events::onReclaimed);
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
