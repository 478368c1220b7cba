package dev.hawser.internal.remote;

import dev.hawser.Counter;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.RegionState;
import dev.hawser.internal.path.Backlog;
import dev.hawser.internal.rdma.InitiatorQueuePair;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The queue pair that issues this end's READs and WRITEs. When it ends, its unfinished pieces go back to the
 * {@link Initiator} to be retried. The channel finishes closing only when both ends' queue pairs are gone, so that no
 * old request can take effect after its retry.
 */
final class InitiatorChannel extends OneSidedChannel<InitiatorQueuePair> {
    private static final long MAX_BYTES_POSTED = 8 << 20;

    /** A piece is sent as messages after this many queue pairs have ended while it was in flight. */
    private static final int MAX_REPEATS = 3;

    private final ConnectionServices.RailEndpoint endpoint;
    private final Deque<TransferPiece> ready;
    private final TransfersByMessage byMessage;
    private final Signal pump;
    private final PeerKeys keys;
    private final boolean iwarp;

    /** The piece of each request in the send queue, in order. */
    private final Deque<TransferPiece> posted = new ArrayDeque<>();

    /** The entry in {@link #posted} for a zero-length READ, whose completion confirms the WRITEs before it. */
    private final TransferPiece marker;

    /**
     * Pieces that have completed locally and are not yet known to have reached the peer's memory. Only WRITEs on iWARP
     * wait here, until a later READ completes.
     */
    private final Deque<TransferPiece> unconfirmed = new ArrayDeque<>();

    final Backlog backlog = new Backlog();
    private int maxPiece;

    /** Set when the first ready piece has to wait, until the next {@link #postStaged}. */
    private boolean heldUp;

    private boolean answered;
    private boolean peerHasQueuePair;
    private boolean healthy;

    InitiatorChannel(
            RemoteMemory remote,
            ConnectionServices.RailEndpoint endpoint,
            Deque<TransferPiece> ready,
            TransfersByMessage byMessage,
            Signal pump,
            TransferPiece marker) {
        super(remote, "borrowing", endpoint.rail());
        this.marker = marker;
        this.endpoint = endpoint;
        this.ready = ready;
        this.byMessage = byMessage;
        this.pump = pump;
        this.keys = new PeerKeys(remote.service(), endpoint.rail());
        this.iwarp = endpoint.port().device().info().iwarp();
    }

    void offer() {
        try {
            Endpoint own = open(new InitiatorQueuePair(endpoint.port(), remote.options(), randomPsn(), this))
                    .endpoint();
            peerHasQueuePair = true;
            remote.service().send(rail, new Service.Open(new Control.Offer(endpoint.rail(), 0, 0, own)));
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    /**
     * Returns whether the channel carried data or ended because of a revocation. If so, the next one can be opened
     * without a pause.
     */
    boolean wasHealthy() {
        return healthy;
    }

    void onOpened(Control.Answer answer) throws Violation {
        if (answered) {
            throw new Violation("it answered twice for one queue pair");
        }
        answered = true;
        try {
            if (isOpen()) {
                endpoint.setup().connect(queuePair(), answer, pump::raiseOnLoop);
            }
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    void onDropped(Service.Dropped dropped) {
        healthy |= dropped.revocation();
        peerHasQueuePair = false;
        fail("at the lender, " + dropped.reason());
        advance();
    }

    void stopWaitingForPeer() {
        peerHasQueuePair = false;
        advance();
    }

    void onBound(Service.Bound bound) throws Violation {
        if (isOpen()) {
            Deque<TransferPiece> waiting = keys.answered(bound);
            waiting.reversed().forEach(bound.access() != 0 ? ready::addFirst : byMessage::add);
            pump.raiseOnLoop();
        }
    }

    void onUnbound(long key) {
        keys.forget(key);
    }

    boolean hasRoom() {
        // One slot is kept for the READ that confirms WRITEs.
        return canSend() && !heldUp && posted.size() < QueuePair.SEND_DEPTH - 2 && backlog.bytes() < MAX_BYTES_POSTED;
    }

    /** Takes up to {@code maxBytes} of the first ready piece, unless that has to wait. */
    void issueNext(int maxBytes) {
        maxPiece = maxBytes;
        heldUp = !issueFirst();
    }

    void postStaged() {
        heldUp = false;
        if (!isOpen() || posted.isEmpty()) {
            return;
        }
        if (iwarp && posted.getLast().write) {
            posted.add(marker);
            queuePair().stageTransfer(false, 0, 0, 0, 0, 0);
        }
        post();
    }

    @Override
    public void onSendsDone() {
        while (posted.size() > queuePair().outstanding() && isOpen()) {
            TransferPiece piece = posted.removeFirst();
            if (!piece.equals(marker)) {
                unconfirmed.add(piece);
            }
            if (!iwarp || !piece.write) {
                confirmPieces();
            }
        }
        pump.raiseOnLoop();
    }

    @Override
    void afterReclaim() {
        posted.removeIf(marker::equals);
        unconfirmed.addAll(posted);
        posted.clear();
        while (!unconfirmed.isEmpty()) {
            TransferPiece piece = unconfirmed.removeLast();
            releaseFromDevice(piece);
            piece.repeats++;
            ready.addFirst(piece);
            remote.counters().add(Counter.REMOTE_REPEATS, piece.batch.hasFailed() ? 0 : 1);
            piece.batch.endIfSettled();
        }
    }

    @Override
    protected void stop() {
        ready.addAll(keys.abandon());
        if (peerHasQueuePair) {
            remote.service().send(rail, new Service.Drop());
        }
        super.stop();
    }

    /**
     * Waits for the peer's {@link Service.Dropped} for as long as the connection lives. Meanwhile each batch still has
     * its own deadline.
     */
    @Override
    protected boolean settled() {
        return super.settled() && !peerHasQueuePair;
    }

    /**
     * Posts the first ready piece, diverts it to messages, or sets it aside until its key is bound. Returns false if
     * the piece has to stay in the queue.
     */
    private boolean issueFirst() {
        TransferPiece first = ready.getFirst();
        Service.Bound bound = keys.find(first.key);
        if (first.repeats >= MAX_REPEATS
                || (bound != null
                        && TransferPiece.judge(
                                        bound.access(), bound.size(), first.write, first.remoteOffset, first.length)
                                != ServiceRequests.Verdict.DONE)) {
            byMessage.add(ready.removeFirst());
        } else if (bound == null) {
            return keys.await(first) && ready.remove(first);
        } else if (iwarp && !first.write) {
            // On iWARP a READ's response is a remote write. Let the peer write only this range, and only for this READ.
            return issueFromRange(bound, AccessFlags.LOCAL_WRITE | AccessFlags.REMOTE_WRITE);
        } else {
            RegionRegistration whole =
                    first.local().regionState().registrationIn(queuePair().domain(), !first.write);
            if (whole == null) {
                return issueFromRange(bound, first.write ? 0 : AccessFlags.LOCAL_WRITE);
            } else if (whole.isReady(pump)) {
                TransferPiece piece = TransferPiece.takeFrom(ready, maxPiece);
                stage(piece, whole.address() + piece.local().offset() + piece.localOffset, whole.key(), bound);
            } else {
                return false;
            }
        }
        return true;
    }

    /**
     * Posts the first ready piece with a registration of just its memory, which lasts while the piece is posted. If the
     * registration is refused, the piece goes as messages, unless posted pieces may yet free enough pinned memory; then
     * it stays in the queue and this returns false.
     */
    private boolean issueFromRange(Service.Bound bound, int access) {
        RegionState regionState = ready.getFirst().local().regionState();
        TransferPiece piece = TransferPiece.takeFrom(ready, maxPiece);
        RegionRegistration range = regionState.registerRange(queuePair().domain(), piece.memory(), access);
        if (range != null) {
            piece.range = range;
            stage(piece, range.address(), range.key(), bound);
        } else if (posted.isEmpty() || !regionState.canPin(!piece.write)) {
            byMessage.add(piece);
        } else {
            ready.addFirst(piece);
            return false;
        }
        return true;
    }

    private void stage(TransferPiece piece, long address, int key, Service.Bound bound) {
        piece.batch.begun(piece);
        piece.batch.onDevice(1);
        posted.add(piece);
        backlog.add(piece.length, loop().nowNs());
        queuePair()
                .stageTransfer(
                        piece.write,
                        address,
                        (int) piece.length,
                        key,
                        bound.address() + piece.remoteOffset,
                        bound.remoteKey());
    }

    private void confirmPieces() {
        while (!unconfirmed.isEmpty() && isOpen()) {
            TransferPiece piece = unconfirmed.getFirst();
            if (piece.range != null) {
                piece.range.close();
                if (piece.range.isStuck()) {
                    fail("the device would not release a key");
                    return;
                }
            }
            healthy = true;
            releaseFromDevice(unconfirmed.removeFirst());
            remote.counters().add(piece.write ? Counter.RDMA_BYTES_WRITTEN : Counter.RDMA_BYTES_READ, piece.length);
            piece.batch.finished(piece);
        }
    }

    private void releaseFromDevice(TransferPiece piece) {
        if (piece.range != null) {
            piece.range.close();
            piece.range = null;
        }
        backlog.remove(piece.length, loop().nowNs());
        piece.batch.onDevice(-1);
    }
}
