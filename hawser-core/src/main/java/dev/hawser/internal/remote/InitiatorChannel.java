package dev.hawser.internal.remote;

import dev.hawser.Counter;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.RegionState;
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
 * The queue pair that issues this end's READs and WRITEs. When it ends, its unfinished pieces go back to the borrower.
 * It closes only once both ends' queue pairs are gone, so that nothing of it can land after they have been repeated.
 */
final class InitiatorChannel extends OneSidedChannel<InitiatorQueuePair> {
    /** Longer transfers are cut, so that a failure repeats little and no registration holds up the loop. */
    private static final int MAX_PIECE = 1 << 20;

    private static final long MAX_BYTES_POSTED = 8 << 20;

    /** A piece under which this many queue pairs have ended goes as messages. */
    private static final int MAX_REPEATS = 3;

    private final ConnectionServices.RailEndpoint endpoint;
    private final Deque<TransferPiece> ready;
    private final TransfersByMessage byMessage;
    private final Signal pump;
    private final PeerKeys keys;
    private final boolean iwarp;

    /** One for each request in the send queue. */
    private final Deque<TransferPiece> posted = new ArrayDeque<>();

    /** Stands for a READ of nothing, which confirms the WRITEs before it. */
    private final TransferPiece marker;

    /** Pieces that have completed, and of which the peer's device has yet to be heard. Only iWARP has these. */
    private final Deque<TransferPiece> sent = new ArrayDeque<>();

    private long bytesPosted;
    private boolean answered;
    private boolean peerHasEnd;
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
        this.keys = new PeerKeys(remote.service());
        this.iwarp = endpoint.port().device().info().iwarp();
    }

    void offer() {
        try {
            Endpoint own = open(new InitiatorQueuePair(endpoint.port(), remote.options(), randomPsn(), this))
                    .endpoint();
            peerHasEnd = true;
            remote.service().send(new Service.Open(new Control.Offer(endpoint.rail(), 0, 0, own)));
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    /** Returns whether it carried data or ended for a revocation, so that the next one is worth trying at once. */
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
        peerHasEnd = false;
        fail("at the lender, " + dropped.reason());
        advance();
    }

    void stopWaitingForPeer() {
        peerHasEnd = false;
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

    /** Posts the pieces that are ready, as far as the queue pair takes them. */
    void issue() {
        if (!canSend()) {
            return;
        }
        // One slot is kept for the READ that confirms WRITEs.
        while (TransferPiece.firstOf(ready) != null
                && posted.size() < QueuePair.SEND_DEPTH - 2
                && bytesPosted < MAX_BYTES_POSTED
                && issueFirst()) {
            // Each pass takes a piece off the queue.
        }
        if (iwarp && !posted.isEmpty() && posted.getLast().write) {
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
                sent.add(piece);
            }
            if (!iwarp || !piece.write) {
                confirmSent();
            }
        }
        pump.raiseOnLoop();
    }

    @Override
    void afterFence() {
        posted.removeIf(marker::equals);
        sent.addAll(posted);
        posted.clear();
        while (!sent.isEmpty()) {
            TransferPiece piece = sent.removeLast();
            takeOff(piece);
            piece.repeats++;
            ready.addFirst(piece);
            remote.counters().add(Counter.REMOTE_REPEATS, piece.batch.hasFailed() ? 0 : 1);
            piece.batch.endIfSettled();
        }
    }

    @Override
    protected void stop() {
        ready.addAll(keys.abandon());
        if (peerHasEnd) {
            remote.service().send(new Service.Drop());
        }
        super.stop();
    }

    /** The peer's word is awaited for as long as the connection lives; each job has a deadline of its own meanwhile. */
    @Override
    protected boolean settled() {
        return super.settled() && !peerHasEnd;
    }

    /** Returns false if the first piece has to wait. */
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
            // The peer writes a READ's response, so it gets to write that range, for that long, and nothing else.
            return issueFromRange(bound, AccessFlags.LOCAL_WRITE | AccessFlags.REMOTE_WRITE);
        } else {
            RegionRegistration whole =
                    first.local().regionState().registrationIn(queuePair().domain(), !first.write);
            if (whole == null) {
                return issueFromRange(bound, first.write ? 0 : AccessFlags.LOCAL_WRITE);
            } else if (whole.isReady(pump)) {
                TransferPiece piece = TransferPiece.takeFrom(ready, MAX_PIECE);
                stage(piece, whole.address() + piece.local().offset() + piece.localOffset, whole.key(), bound);
            } else {
                return false;
            }
        }
        return true;
    }

    /** Registers the first piece's memory for as long as it is posted. Returns false if it has to wait for room. */
    private boolean issueFromRange(Service.Bound bound, int access) {
        RegionState regionState = ready.getFirst().local().regionState();
        TransferPiece piece = TransferPiece.takeFrom(ready, MAX_PIECE);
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
        bytesPosted += piece.length;
        queuePair()
                .stageTransfer(
                        piece.write,
                        address,
                        (int) piece.length,
                        key,
                        bound.address() + piece.remoteOffset,
                        bound.remoteKey());
    }

    private void confirmSent() {
        while (!sent.isEmpty() && isOpen()) {
            TransferPiece piece = sent.getFirst();
            if (piece.range != null) {
                piece.range.close();
                if (piece.range.isStuck()) {
                    fail("the device would not release a key");
                    return;
                }
            }
            healthy = true;
            takeOff(sent.removeFirst());
            remote.counters().add(piece.write ? Counter.RDMA_BYTES_WRITTEN : Counter.RDMA_BYTES_READ, piece.length);
            piece.batch.finished(piece);
        }
    }

    private void takeOff(TransferPiece piece) {
        if (piece.range != null) {
            piece.range.close();
            piece.range = null;
        }
        bytesPosted -= piece.length;
        piece.batch.onDevice(-1);
    }
}
