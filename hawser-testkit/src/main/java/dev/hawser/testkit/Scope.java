package dev.hawser.testkit;

import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** What was opened during one test, or one test class. Scopes nest, and the innermost gets what any thread opens. */
final class Scope {
    /** Its stack trace shows where a resource was opened. */
    static final class Origin extends Exception {
        private static final long serialVersionUID = 1;

        Origin() {
            super("opened here");
        }
    }

    /**
     * A node, listener or connection that was opened in a scope.
     *
     * @param close starts to close the resource, without waiting for a peer where that can be avoided
     */
    record Opened(String what, Origin origin, BooleanSupplier isOpen, Supplier<CompletableFuture<Void>> close) {}

    /** A connection that the other end has just closed takes a moment to end. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    private static final Duration CLOSING = Duration.ofSeconds(15);
    private static final Deque<Scope> ACTIVE = new ConcurrentLinkedDeque<>();

    private final Queue<Opened> opened = new ConcurrentLinkedQueue<>();

    private Scope() {}

    static Scope begin() {
        Scope scope = new Scope();
        ACTIVE.push(scope);
        return scope;
    }

    static boolean anyActive() {
        return !ACTIVE.isEmpty();
    }

    static void record(Opened thing) {
        Scope innermost = ACTIVE.peek();
        if (innermost != null) {
            innermost.opened.add(thing);
        }
    }

    /** Closes what is still open, and fails if anything was. */
    void end() {
        ACTIVE.remove(this);
        await(GRACE, () -> opened.stream().noneMatch(thing -> thing.isOpen.getAsBoolean()));
        List<Opened> leaks =
                opened.stream().filter(thing -> thing.isOpen.getAsBoolean()).toList();
        if (leaks.isEmpty()) {
            return;
        }
        List<CompletableFuture<Void>> closing =
                leaks.reversed().stream().map(leak -> leak.close.get()).toList();
        await(CLOSING, () -> closing.stream().allMatch(CompletableFuture::isDone));
        AssertionError failure = new AssertionError(leaks.stream()
                .map(leak -> "\n  " + leak.what + ", opened at " + leak.origin.getStackTrace()[0])
                .collect(Collectors.joining("", "left open:", "")));
        leaks.forEach(leak -> failure.addSuppressed(leak.origin));
        throw failure;
    }

    private static void await(Duration limit, BooleanSupplier condition) {
        long endNs = System.nanoTime() + limit.toNanos();
        while (!condition.getAsBoolean() && System.nanoTime() - endNs < 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }
}
