package dev.hawser.internal.owner;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.loop.Loop;
import org.jspecify.annotations.Nullable;

/**
 * The owner of one fabric handle, and of its registration with the poller. Whatever the poller throws reaches the
 * caller as a {@link FabricException}, so that one catch block covers both checked and unchecked failures.
 *
 * @param <T> the kind of handle
 */
public final class HandleOwner<T extends Handle> extends Owner {
    /** Opens a handle. */
    public interface Opener<T> {
        T open() throws FabricException;
    }

    private final T handle;
    private final String detail;
    private Poller.@Nullable Watch watch;
    private @Nullable DeferredCloser closer;
    private int interest;

    private HandleOwner(Loop loop, String kind, String detail, T handle) {
        super(loop, kind);
        this.detail = detail;
        this.handle = handle;
    }

    /** Opens a handle under {@code parent}, on its loop. */
    public static <T extends Handle> HandleOwner<T> open(Owner parent, String kind, String detail, Opener<T> opener)
            throws FabricException {
        return own(parent, kind, detail, opener.open());
    }

    /** Takes over a handle, which is closed if {@code parent} can no longer own it, or there is no heap for its owner. */
    public static <T extends Handle> HandleOwner<T> own(Owner parent, String kind, String detail, T handle)
            throws FabricException {
        HandleOwner<T> handleOwner;
        try {
            handleOwner = new HandleOwner<>(parent.loop(), kind, detail, handle);
        } catch (RuntimeException | Error e) {
            handle.close();
            throw e;
        }
        if (!parent.tryAdopt(handleOwner)) {
            handle.close();
            throw new FabricException("open a " + kind, Errno.EBUSY, "its owner is closing");
        }
        return handleOwner;
    }

    /** Returns the failure for a socket that could not be handed over, because one of the two owners was closing. */
    public static FabricException socketGone() {
        return new FabricException("take over the socket", Errno.ENOTCONN, "it is closed");
    }

    public T handle() {
        return handle;
    }

    /** Makes the release close the handle through {@code deferredCloser} rather than directly. */
    public HandleOwner<T> closedThrough(DeferredCloser deferredCloser) {
        closer = deferredCloser;
        return this;
    }

    /** Has the loop's poller call {@code handler}, which must not throw. The handle must be {@link Pollable}. */
    public void watch(int events, Poller.Handler handler) throws FabricException {
        unwatch();
        try {
            watch = loop().poller().watch((Pollable) handle, events, handler);
        } catch (RuntimeException | Error e) {
            throw loop().errors().asFailure("watch a " + kind(), e);
        }
        interest = events;
    }

    public void interest(int events) throws FabricException {
        if (watch != null && events != interest) {
            try {
                watch.interest(events);
            } catch (RuntimeException | Error e) {
                throw loop().errors().asFailure("watch a " + kind(), e);
            }
            interest = events;
        }
    }

    public void unwatch() throws FabricException {
        if (watch != null) {
            try {
                watch.close();
            } catch (RuntimeException | Error e) {
                throw loop().errors().asFailure("stop watching a " + kind(), e);
            }
            watch = null;
        }
    }

    /**
     * Stops watching the handle, and transfers it to an owner on any loop of any node. Call it on this owner's current
     * loop, unless the handle is not watched.
     *
     * @return the handle's owner from now on, or null if the old or the new parent is closing; the handle is then
     *     closed now, or with the old parent
     */
    public @Nullable HandleOwner<T> passTo(Owner target) throws FabricException {
        unwatch();
        if (sharesTreeWith(target)) {
            rehome(target.loop());
            return moveTo(target) ? this : null;
        }
        // Made first, so that the handle still has an owner if there is no heap for the next one.
        HandleOwner<T> next = new HandleOwner<>(target.loop(), kind(), detail, handle);
        if (!withdraw()) {
            return null;
        }
        if (!target.tryAdopt(next)) {
            handle.close();
            return null;
        }
        return next;
    }

    @Override
    protected void release() throws FabricException {
        try {
            unwatch();
        } catch (FabricException e) {
            // A dead poller cannot remove the watch, but it delivers no more events either.
            if (!loop().isDead()) {
                throw e;
            }
        }
        if (closer == null) {
            handle.close();
        } else {
            closer.close(handle);
        }
    }

    @Override
    protected String detail() {
        return detail;
    }
}
