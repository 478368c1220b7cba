package dev.hawser.interop.easyrdma;

import java.time.Duration;

/** The sending end. A message waits, for as long as it takes, until the receiver has offered a buffer for it. */
public non-sealed interface SendSession extends Session {
    /** Waits for one of the session's own buffers to be free, and lends it. */
    SendRegion acquire(Duration timeout) throws EasyRdmaException, InterruptedException;

    /** Waits until the receiver has offered the buffer that the next message to be queued will land in, and returns its size. */
    int nextReceiveSize(Duration timeout) throws EasyRdmaException, InterruptedException;

    /** Waits until all that is queued has been sent. */
    void flush(Duration timeout) throws EasyRdmaException, InterruptedException;
}
