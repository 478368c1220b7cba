package dev.hawser.internal.node;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.PolledNode;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.report.Failures;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A node of one loop, whose turns the application runs. */
final class PolledNodeHandle extends NodeHandle implements PolledNode {
    private static final long MAX_SLEEP_NS = 50_000_000;

    private final Loop loop;
    private final AtomicReference<@Nullable Thread> poller = new AtomicReference<>();
    private boolean polling;

    PolledNodeHandle(Root root, Options options) {
        super(root, options, List.of());
        this.loop = root.loop();
    }

    @Override
    public int poll() {
        return turn(0);
    }

    @Override
    public int poll(Duration longestWait) {
        return turn(WaitQueue.nanos(longestWait));
    }

    @Override
    public Connection connect(InetSocketAddress address, Options overrides)
            throws HawserException, InterruptedException {
        boolean pollsForThisCall = Loop.current() == null && poller.compareAndSet(null, Thread.currentThread());
        if (!pollsForThisCall && (!loop.inLoop() || polling)) {
            return super.connect(address, overrides);
        }
        try {
            CompletableFuture<Connection> connected = connectAsync(address, overrides);
            while (!connected.isDone() && !Thread.currentThread().isInterrupted()) {
                var _ = turn(MAX_SLEEP_NS);
            }
            return Failures.await("connect", connected, 0, () -> "it was given up");
        } finally {
            if (pollsForThisCall) {
                loop.leave();
                poller.set(null);
            }
        }
    }

    @Override
    public void close() {
        Thread owner = poller.get();
        boolean drivesClose = loop.inLoop()
                ? !polling
                : (owner == null || !owner.isAlive()) && poller.compareAndSet(owner, Thread.currentThread());
        if (drivesClose) {
            var _ = closeAsync();
            while (!loop.isStopped()) {
                var _ = turn(MAX_SLEEP_NS);
            }
        }
        super.close();
    }

    private int turn(long longestSleepNs) {
        if (loop.isStopped()) {
            return 0;
        }
        if (!loop.inLoop() || polling) {
            enter();
        }
        // The thread may poll several nodes.
        loop.enterAgain();
        polling = true;
        loop.setResting(false);
        try {
            // First flush what the application sent since the last poll.
            loop.flush();
            return loop.turn(longestSleepNs);
        } finally {
            polling = false;
            loop.setResting(true);
            if (loop.isStopped()) {
                loop.leave();
            }
        }
    }

    private void enter() {
        Thread owner = poller.compareAndExchange(null, Thread.currentThread());
        if (owner != null && !owner.equals(Thread.currentThread())) {
            throw new IllegalStateException("this node is polled by the thread " + owner.getName() + " alone");
        } else if (polling) {
            throw new IllegalStateException("a handler cannot poll its own node");
        }
        loop.enter();
    }
}
