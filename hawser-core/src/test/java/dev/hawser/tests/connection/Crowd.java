package dev.hawser.tests.connection;

import dev.hawser.tests.support.Jobs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** Platform and virtual threads by turns, each of which must end by itself. */
final class Crowd {
    private final List<Thread> threads = new ArrayList<>();
    private final List<CompletableFuture<Void>> outcomes = new ArrayList<>();
    private final CompletableFuture<Void> firstFailure = new CompletableFuture<>();

    void add(Jobs.Job job) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        outcomes.add(done.whenComplete((_, error) -> {
            if (error != null) {
                firstFailure.completeExceptionally(error);
            }
        }));
        threads.add(Jobs.start(
                threads.size() % 2 == 0
                        ? Thread.ofVirtual()
                        : Thread.ofPlatform().daemon(),
                job,
                done));
    }

    void interruptOne(Random random) {
        threads.get(random.nextInt(threads.size())).interrupt();
    }

    /** Waits for a condition, doing something meanwhile, and gives up as soon as a thread fails. */
    void await(String what, BooleanSupplier condition, Runnable meanwhile) throws Exception {
        long endNs = System.nanoTime() + Pair.PATIENCE.toNanos();
        while (!condition.getAsBoolean() && !firstFailure.isDone()) {
            if (System.nanoTime() - endNs > 0) {
                throw new AssertionError("hangs until " + what + ": " + stacks());
            }
            meanwhile.run();
            LockSupport.parkNanos(100_000);
        }
        if (firstFailure.isDone()) {
            firstFailure.get();
        }
    }

    void join() throws Exception {
        await("all threads end", () -> outcomes.stream().allMatch(CompletableFuture::isDone), () -> {});
    }

    private String stacks() {
        return threads.stream()
                .filter(Thread::isAlive)
                .map(thread -> "\n" + thread + " " + Arrays.toString(thread.getStackTrace()))
                .collect(Collectors.joining());
    }
}
