package dev.hawser.interop.easyrdma;

import java.time.Duration;

/** The receiving end. Any number of threads may receive, and each message goes to one of them. */
public non-sealed interface ReceiveSession extends Session {
    /**
     * Waits for the next message in one of the session's own buffers. Messages that arrived before the session ended
     * are returned first, and then the reason for the end is thrown: {@code DISCONNECTED} is this protocol's usual end.
     * The caller must release the region.
     *
     * @throws IllegalStateException if the session was configured with the caller's memory
     */
    ReceivedRegion receive(Duration timeout) throws EasyRdmaException, InterruptedException;

    /**
     * Makes {@link #receive} spin instead of sleeping. Give the node {@code wait=spin} too, so that its loop does
     * the same.
     */
    void setPolling(boolean polling);

    boolean isPolling();
}
