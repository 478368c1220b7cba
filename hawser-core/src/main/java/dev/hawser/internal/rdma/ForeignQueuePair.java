package dev.hawser.internal.rdma;

import dev.hawser.Options;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.memory.Chunk;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * A queue pair on another program's wire, where nothing is ever sent again. So its completions are still reported while
 * it drains: only they tell what arrived, and why the rest did not. Every send is signalled.
 */
public final class ForeignQueuePair extends TwoSidedQueuePair {
    /** What its user is told. */
    public interface Events extends QueuePair.Events {
        /** The oldest receive has been filled. */
        void onReceive(int length);

        /** A request has failed with a {@link WorkStatus}. {@link #onFailure} follows, unless this closes the queue pair. */
        void onBadStatus(int status);

        /** Told before the set-up acts on the event, which it does not if this closes the queue pair. */
        void onCmEvent(CmEvent event);
    }

    /** These wires have no credits, or none that rule out receiver-not-ready. So the user needs a deadline for its sends. */
    private static final int RNR_RETRY_FOR_EVER = 7;

    private final Events events;

    public ForeignQueuePair(LocalPort local, int sendDepth, int receiveDepth, Options options, int psn, Events events) {
        super(local, sendDepth, new Addressing(local, options, psn, receiveDepth, null, RNR_RETRY_FOR_EVER), events);
        this.events = events;
    }

    /** Returns whether a reject is one that {@link #dial} gets over by itself. */
    public static boolean isStale(CmEvent reject) {
        return reject.status() == CmDial.STALE_CONNECTION;
    }

    public static String describe(CmEvent event) {
        return CmConnection.describe(event);
    }

    /** Connects through RDMA-CM, and runs {@code connected} when it can send. Its events see the peer's answer. */
    public void dial(InetAddress from, InetSocketAddress to, byte[] data, Runnable connected) throws FabricException {
        new CmDial(this, from, to, data, addressing().forCm(), connected).start();
    }

    /** Tells an established peer at once, or answers it, rather than after the flush. On iWARP the close does that. */
    public void disconnect() {
        try {
            for (CmConnection end : children(CmConnection.class)) {
                if (end.isOpen() && !isIwarp()) {
                    end.id().disconnect();
                }
            }
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "the disconnect is left to the close: " + e.getMessage());
        }
    }

    /** The failure is reported after the drain, since a completion that has yet to be polled may name the cause better. */
    @Override
    public void fail(String cause) {
        if (isOpen()) {
            whenClosed(() -> events.onFailure(cause, false));
            close();
        }
    }

    @Override
    void receiveCompleted(int length, boolean report) {
        if (receives.outstanding() > 0) {
            Chunk buffer = receives.takeCompleted();
            try {
                if (report) {
                    events.onReceive(length);
                }
            } finally {
                buffer.release();
            }
        }
    }

    @Override
    boolean reportsCompletions() {
        return true;
    }

    @Override
    void completedBadly(int status, int vendorError) {
        boolean flushed = status == WorkStatus.FLUSHED;
        if (flushed && !isIwarp()) {
            fail(WorkStatus.describe(status));
        } else if (isOpen() || !flushed) {
            events.onBadStatus(status);
            failWithStatus(status, vendorError);
        }
    }

    @Override
    void onCmEvent(CmEvent event) {
        events.onCmEvent(event);
    }

    @Override
    boolean drainsBeforeDestroying() {
        return wasConnected() || super.drainsBeforeDestroying();
    }

    @Override
    void postDrainMarker() {}
}
