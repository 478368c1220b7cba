package dev.hawser.etcd;

import dev.hawser.etcd.Membership.Event;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Logs events, and hands them to the application in order, on a thread of their own. */
final class Events {
    private static final System.Logger LOG = System.getLogger("dev.hawser.etcd");

    private static final int CAPACITY = 65_536;

    private final Consumer<Event> handler;
    private final ThreadPoolExecutor executor;
    private volatile @Nullable Thread thread;

    Events(Consumer<Event> handler) {
        this.handler = handler;
        this.executor = new ThreadPoolExecutor(
                1,
                1,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(CAPACITY),
                this::newThread,
                (_, _) -> log(Level.ERROR, "a membership event is dropped, because its handler is stuck"));
    }

    static void log(Level level, String message) {
        log(level, message, null);
    }

    static void log(Level level, String message, @Nullable Throwable cause) {
        try {
            LOG.log(level, message, cause);
        } catch (Throwable _) {
            // The logger is the application's, and there is nowhere else to say that it failed.
        }
    }

    /** Starts the thread now, so that no later event can be lost for lack of one. */
    void start() {
        executor.prestartCoreThread();
    }

    void emit(Event event) {
        boolean routine = event instanceof Membership.Joined
                || event instanceof Membership.Left
                || event instanceof Membership.Reachable;
        log(routine ? Level.DEBUG : Level.WARNING, event.toString());
        executor.execute(() -> deliver(event));
    }

    /** Lets the thread end once it has delivered what is waiting. */
    void finish() {
        executor.shutdown();
    }

    /** Waits for the thread to end, unless the caller is the handler. A handler that takes too long is interrupted. */
    void awaitFinish(Duration timeout) throws InterruptedException {
        Thread delivering = thread;
        if (delivering != null && !delivering.equals(Thread.currentThread()) && !delivering.join(timeout)) {
            log(Level.WARNING, "a membership's handler is interrupted, because it holds up the close");
            executor.shutdownNow();
        }
    }

    private Thread newThread(Runnable work) {
        Thread made = Thread.ofPlatform().name("hawser-etcd-events").daemon().unstarted(work);
        thread = made;
        return made;
    }

    private void deliver(Event event) {
        try {
            // revoke waits for the release, so an old incarnation's ports and names are also free before its successor
            // is announced.
            if (event instanceof Membership.Left left) {
                left.member().lease().revoke();
            }
        } catch (RuntimeException | Error e) {
            log(Level.ERROR, "what a member was granted is still being released", e);
        }
        try {
            handler.accept(event);
        } catch (Throwable e) {
            log(Level.ERROR, "a membership's handler failed", e);
        }
    }
}
