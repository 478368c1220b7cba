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
 * A queue pair that speaks another program's protocol, in which nothing is sent again after a failure. Its completions
 * are therefore still reported while it drains: they are the only record of what arrived, and of why the rest did not.
 * Every send is signalled.
 */
public final class ForeignQueuePair extends TwoSidedQueuePair {
    /** The callbacks to the queue pair's user. */
    public interface Events extends QueuePair.Events {
        /** The oldest receive has been filled. */
        void onReceive(int length);

        /**
         * A request has failed with a {@link WorkStatus}. {@link #onFailure} follows, unless this callback closes the
         * queue pair.
         */
        void onBadStatus(int status);

        /**
         * Called before the set-up handles the event. If this callback closes the queue pair, the set-up skips
         * the event.
         */
        void onCmEvent(CmEvent event);
    }

    /**
     * Foreign protocols have no credits that rule out receiver-not-ready, so the device retries without limit. The user
     * needs its own deadline for sends.
     */
    private static final int RNR_RETRY_FOR_EVER = 7;

    private final Events events;

    public ForeignQueuePair(LocalPort local, int sendDepth, int receiveDepth, Options options, int psn, Events events) {
        super(local, sendDepth, new Addressing(local, options, psn, receiveDepth, null, RNR_RETRY_FOR_EVER), events);
        this.events = events;
    }

    /** Returns whether a reject is for a stale connection, which {@link #dial} retries by itself. */
    public static boolean isStale(CmEvent reject) {
        return reject.status() == CmDial.STALE_CONNECTION;
    }

    public static String describe(CmEvent event) {
        return CmConnection.describe(event);
    }

    /**
     * Connects through RDMA-CM, and runs {@code connected} when the queue pair can send. {@link Events#onCmEvent}
     * receives the peer's answer.
     */
    public void dial(InetAddress from, InetSocketAddress to, byte[] data, Runnable connected) throws FabricException {
        new CmDial(this, from, to, data, addressing().forCm(), connected).start();
    }

    /**
     * Sends the RDMA-CM disconnect, or the reply to the peer's, now rather than after the drain. Does nothing on iWARP,
     * where closing the queue pair disconnects.
     */
    public void disconnect() {
        try {
            for (CmConnection connection : children(CmConnection.class)) {
                if (connection.isOpen() && !isIwarp()) {
                    connection.id().disconnect();
                }
            }
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "the disconnect is left to the close: " + e.getMessage());
        }
    }

    /**
     * Reports the failure only after the drain, since a completion that has not been polled yet may give a
     * better cause.
     */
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
    void onErrorCompletion(int status, int vendorError) {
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
        if (event.kind() == CmEvent.Kind.DISCONNECTED && isIwarp() && isOpen()) {
            // The device disconnects by itself after a failed receive, whose completion has the real cause.
            pollCompletions();
            if (!isOpen()) {
                return;
            }
        }
        events.onCmEvent(event);
    }

    @Override
    boolean drainsBeforeDestroying() {
        return wasConnected() || super.drainsBeforeDestroying();
    }

    @Override
    void postDrainMarker() {}
}
