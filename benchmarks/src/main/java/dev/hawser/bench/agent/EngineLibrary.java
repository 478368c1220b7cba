package dev.hawser.bench.agent;

import dev.hawser.HawserException;
import dev.hawser.bench.engine.Binding;
import dev.hawser.bench.engine.Engine;
import dev.hawser.bench.engine.ForeignCall;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Both ends of a connection on this thread, over a device that does nothing. It needs no server. */
final class EngineLibrary implements Library {
    private static final int BETWEEN_CLOCKS = 1000;

    private final Engine engine = Engine.connected();
    private final OtherThread other = new OtherThread();
    private @Nullable Binding binding;

    /** Sends a stream whenever it is told to, while the loops' thread waits. */
    private final class OtherThread {
        private final Semaphore go = new Semaphore(0);
        private final Semaphore done = new Semaphore(0);
        volatile long allocated;

        OtherThread() {
            Thread.ofPlatform().daemon().name("sender").start(this::serve);
        }

        void fill() throws InterruptedException {
            go.release();
            if (!done.tryAcquire(1, TimeUnit.MINUTES)) {
                throw new IllegalStateException("the sending thread has failed");
            }
        }

        private void serve() {
            try {
                while (true) {
                    go.acquire();
                    long before = Agent.allocatedByThisThread();
                    engine.fillStream();
                    allocated = allocated + Agent.allocatedByThisThread() - before;
                    done.release();
                }
            } catch (HawserException | InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    @Override
    public int serve(InetAddress local) {
        throw new UnsupportedOperationException("the engine is its own server");
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {}

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        if (test.equals("foreign-call")) {
            return repeat(nanos, ForeignCall::make);
        }
        if (test.equals("large") || test.equals("copy")) {
            return test.equals("large") ? large(size, nanos) : copy(size, nanos);
        }
        if (test.startsWith("binding-")) {
            Binding real = binding != null ? binding : new Binding();
            binding = real;
            return test.equals("binding-post") ? repeat(nanos, real::post) : repeat(nanos, real::poll);
        }
        long heap = Agent.allocatedByThisThread() + other.allocated;
        long polls = engine.systemCalls();
        long verbs = engine.deviceCalls();
        long before = engine.received();
        long elapsedNs = Outcome.repeating(nanos, () -> {
                    switch (test) {
                        case "alone" -> {
                            for (int i = 0; i < BETWEEN_CLOCKS; i++) {
                                engine.sendAlone();
                            }
                        }
                        case "stream" -> engine.sendStream();
                        default -> {
                            other.fill();
                            engine.deliver();
                        }
                    }
                })
                .nanos();
        double messages = (double) (engine.received() - before);
        double allocated = (Agent.allocatedByThisThread() + other.allocated - heap) / messages;
        return new Outcome(engine.received() - before, elapsedNs)
                .with("heap_bytes", allocated)
                .with("system_calls", (engine.systemCalls() - polls) / messages)
                .with("device_calls", (engine.deviceCalls() - verbs) / messages);
    }

    /** Times messages that are filled and read in place, without the device's own copy. */
    private Outcome large(int size, long nanos) throws Exception {
        long copyingNs = engine.deviceCopyNanos();
        Outcome all = Outcome.repeating(nanos, () -> {
            if (!engine.sendsInPlace(size)) {
                throw new IllegalStateException("a message was copied");
            }
        });
        return new Outcome(all.operations(), all.nanos() - (engine.deviceCopyNanos() - copyingNs));
    }

    private static Outcome copy(int size, long nanos) throws Exception {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment from = arena.allocate(size);
            MemorySegment to = arena.allocate(size);
            return Outcome.repeating(nanos, () -> to.copyFrom(from));
        }
    }

    private interface Call {
        void make() throws Exception;
    }

    private static Outcome repeat(long nanos, Call call) throws Exception {
        Outcome batches = Outcome.repeating(nanos, () -> {
            for (int i = 0; i < BETWEEN_CLOCKS; i++) {
                call.make();
            }
        });
        return new Outcome(batches.operations() * BETWEEN_CLOCKS, batches.nanos());
    }
}
