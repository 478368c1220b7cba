package dev.hawser.etcd;

import dev.hawser.HawserException;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Watch;
import io.etcd.jetcd.watch.WatchEvent;
import io.etcd.jetcd.watch.WatchResponse;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * Carries one watch's changes from jetcd's thread to the keeper's. Its first failure is final, even where jetcd would
 * resume: only a fresh listing is right after a compaction, or after etcd was restored to an earlier revision.
 */
final class Feed implements Watch.Listener {
    private static final int CAPACITY = 16_384;

    private final ByteSequence prefix;
    private final Runnable wake;
    private final Queue<Entry> changes = new LinkedBlockingQueue<>(CAPACITY);
    private final CompletableFuture<Boolean> created = new CompletableFuture<>();
    private volatile @Nullable Throwable failure;

    Feed(ByteSequence prefix, Runnable wake) {
        this.prefix = prefix;
        this.wake = wake;
    }

    CompletableFuture<Boolean> created() {
        return created;
    }

    /** Returns the next change, or null if there is none yet. */
    @Nullable
    Entry poll() throws HawserException {
        Throwable cause = failure;
        if (cause != null) {
            throw Failures.of("the watch on etcd ended", cause);
        }
        return changes.poll();
    }

    @Override
    public void onNext(WatchResponse response) {
        created.complete(true);
        for (WatchEvent event : response.getEvents()) {
            Entry change = event.getEventType() == WatchEvent.EventType.DELETE
                    ? Entry.deleted(prefix, event.getKeyValue())
                    : Entry.of(prefix, event.getKeyValue());
            if (!changes.offer(change)) {
                onError(new IllegalStateException("more than " + CAPACITY + " changes were waiting"));
                return;
            }
        }
        wake.run();
    }

    @Override
    public void onError(Throwable error) {
        if (failure == null) {
            failure = error;
        }
        created.completeExceptionally(error);
        wake.run();
    }

    @Override
    public void onCompleted() {
        onError(new IllegalStateException("it was closed"));
    }
}
