package dev.hawser.internal.fabric;

/** Waits for many handles at once, level-triggered unless {@link #EDGES} is given. */
public interface Poller extends Handle {
    int READABLE = 1;
    int WRITABLE = 2;

    /**
     * A socket's peer has ended its output, even if bytes are still unread. Only epoll can tell; other pollers never
     * report it.
     */
    int HUNG_UP = 4;

    /** With the other events: reports them once for each arrival, and not for as long as they last. Only for a {@link LocalSocket}. */
    int EDGES = 8;

    /** Is called with the watched events that are ready. An error or a hang-up counts as all of them. */
    interface Handler {
        void ready(int events);
    }

    /** One handle's registration. Once closed, its handler is not called again, even within the current poll. */
    interface Watch extends Handle {
        /** Sets the events to wait for, at least one. */
        void interest(int events) throws FabricException;
    }

    Watch watch(Pollable handle, int events, Handler handler) throws FabricException;

    /**
     * Waits until something is ready, {@link #wakeUp} is called or the time passes, and calls a bounded number of
     * handlers. Allocates nothing.
     *
     * @param timeoutNs 0 not to wait; it may be rounded up to a millisecond
     * @param awake run once the wait is over, before any handler
     * @return the number of handlers called
     */
    int poll(long timeoutNs, Runnable awake) throws FabricException;

    /** Ends the current or the next wait. Any thread may call it, even during or after {@link #close}. */
    void wakeUp();
}
