package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.ErrorLog;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** The connecting side's and the last steps of RDMA-CM on another program's wire. {@link CmPort} listens. */
public final class ForeignCm {
    private ForeignCm() {}

    /** Connects a queue pair in INIT, and runs {@code connected} when it can send. Its events see the peer's answer. */
    public static void dial(
            QueuePair queuePair, InetAddress from, InetSocketAddress to, byte[] data, Runnable connected)
            throws FabricException {
        new CmDial(queuePair, from, to, data, queuePair.addressing().forCm(), connected).start();
    }

    /** Returns whether a reject is one that {@link #dial} gets over by itself. */
    public static boolean isStale(CmEvent reject) {
        return reject.status() == CmDial.STALE_CONNECTION;
    }

    public static String describe(CmEvent event) {
        return CmConnection.describe(event);
    }

    /** Tells an established peer at once, or answers it, rather than after the flush. On iWARP the close does that. */
    public static void disconnect(QueuePair queuePair) {
        try {
            for (CmConnection end : queuePair.children(CmConnection.class)) {
                if (end.isOpen() && !queuePair.isIwarp()) {
                    end.id().disconnect();
                }
            }
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "the disconnect is left to the close: " + e.getMessage());
        }
    }
}
