package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A blocking call that runs on another thread, so that it does not stall the loop. Closing waits for a call that has
 * begun, so the parent's handles outlive the call. A call that is still waiting for a thread is cancelled instead.
 */
abstract class BlockingCall extends Owner {
    /** Set by the thread that begins the call, or by the loop that cancels it, whichever comes first. */
    private final AtomicBoolean claimed = new AtomicBoolean();

    private boolean outstanding;

    BlockingCall(Loop loop, String kind) {
        super(loop, kind);
    }

    /** Runs on another thread. */
    abstract void call() throws FabricException, RdmaUnavailableException;

    /**
     * Runs on the loop after the call has ended and this owner has been closed. {@code failure} is what the call threw,
     * if anything. Does not run if this owner was closed before the call ended.
     */
    abstract void returned(@Nullable Throwable failure);

    /** Frees what the call has acquired and {@link #returned} has not taken. Any thread may run it. */
    void discard() {}

    /** Hands the call to another thread. A parent must have adopted this owner first. */
    final void start() {
        outstanding = true;
        try {
            loop().fabric().offload(this::run);
        } catch (RuntimeException | Error e) {
            if (claimed.compareAndSet(false, true)) {
                loop().execute(() -> finish(e));
            }
        }
    }

    final boolean hasBegun() {
        return claimed.get();
    }

    /** Lets closing finish while the call is still running. Only safe if the call uses none of the parent's handles. */
    final void stopWaiting() {
        outstanding = false;
        advance();
    }

    @Override
    protected void stop() {
        if (claimed.compareAndSet(false, true)) {
            outstanding = false;
        }
    }

    @Override
    protected final boolean settled() {
        return !outstanding;
    }

    private void run() {
        if (!claimed.compareAndSet(false, true)) {
            return;
        }
        Throwable failure = null;
        try {
            call();
        } catch (FabricException | RdmaUnavailableException | RuntimeException | Error e) {
            failure = e;
        }
        Throwable outcome = failure;
        if (!loop().execute(() -> finish(outcome))) {
            discard();
        }
    }

    private void finish(@Nullable Throwable failure) {
        outstanding = false;
        if (isOpen()) {
            close();
            guarded(() -> returned(failure));
        }
        guarded(this::discard);
        advance();
    }
}
