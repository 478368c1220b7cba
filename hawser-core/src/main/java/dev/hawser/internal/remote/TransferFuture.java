package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.report.Failures;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A batch of transfers whose outcome is a future, which a thread may wait for. */
public final class TransferFuture implements TransferHandler {
    /** Runs on the loop after a batch has succeeded, before the future completes. */
    public interface AfterSuccess {
        AfterSuccess NONE = () -> {};

        void run() throws HawserException, InterruptedException;
    }

    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final Loop loop;
    private final long timeoutNs;
    private final AfterSuccess afterSuccess;
    private final TransferBatch batch;

    TransferFuture(Initiator initiator, List<Transfer> batch, long timeoutNs, AfterSuccess afterSuccess)
            throws HawserException {
        this.loop = initiator.loop();
        this.timeoutNs = timeoutNs;
        this.afterSuccess = afterSuccess;
        this.batch = initiator.submit(batch, timeoutNs, this);
    }

    public CompletableFuture<Void> done() {
        return done;
    }

    /**
     * Waits for the batch to end. An interrupt abandons the batch, but {@link InterruptedException} is thrown only once
     * the device no longer accesses the batch's memory.
     */
    public void await() throws HawserException, InterruptedException {
        try {
            done.get(Timer.deadline(Failures.LOOP_GRACE_NS, timeoutNs), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw Failures.during("transfer", (HawserException) Objects.requireNonNull(e.getCause()));
        } catch (TimeoutException e) {
            throw stuck(e);
        } catch (InterruptedException e) {
            loop.execute(() -> {
                if (batch.isFor(this)) {
                    batch.abandon(new HawserException.Closed("it was interrupted", null));
                }
            });
            if (!Failures.awaitUninterruptibly(done, Failures.LOOP_GRACE_NS)) {
                throw stuck(e);
            }
            throw e;
        }
    }

    @Override
    public void onDone(@Nullable HawserException failure) throws InterruptedException {
        try {
            if (failure == null) {
                afterSuccess.run();
            }
            Failures.settle(done, failure);
        } catch (HawserException e) {
            done.completeExceptionally(e);
        } catch (Throwable e) {
            done.completeExceptionally(Failures.internal("a transfer's notice", e));
            throw e;
        }
    }

    private static IllegalStateException stuck(Exception cause) {
        return new IllegalStateException(
                "the transfer has not ended, so its regions are still in use: a handler must be blocking its loop",
                cause);
    }
}
