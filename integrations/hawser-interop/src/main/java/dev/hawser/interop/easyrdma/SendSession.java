package dev.hawser.interop.easyrdma;

import java.time.Duration;

/**
 * The sending end. A message waits, for as long as it takes, until the receiver has offered a buffer for it. Any number
 * of threads may send.
 */
public non-sealed interface SendSession extends Session {
    /**
     * Waits for one of the session's own buffers to be free, and returns it. The caller must queue or release it.
     *
     * @throws IllegalStateException if the session was configured with the caller's memory
     */
    SendRegion acquire(Duration timeout) throws EasyRdmaException, InterruptedException;

    /**
     * Waits until the receiver has offered the buffer that the next message to be queued will land in, and returns its
     * size.
     */
    int nextReceiveSize(Duration timeout) throws EasyRdmaException, InterruptedException;

    /** Waits until all that is queued has been sent. */
    void flush(Duration timeout) throws EasyRdmaException, InterruptedException;
}
