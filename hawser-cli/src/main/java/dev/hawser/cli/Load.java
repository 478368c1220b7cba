package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.WritableHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** Traffic that runs on the loop, in bursts of a given length. */
abstract sealed class Load implements WritableHandler permits EchoLoad, StreamLoad, TransferLoad {
    /** What one burst sent, and what the loop thread allocated meanwhile. */
    record Burst(long messages, long allocatedBytes) {}

    final Connection connection;

    // Only the loop uses the non-atomic fields below, except that run writes lengthNs before connection.onWritable
    // publishes it to the loop.
    long sent;
    long endNs;
    private long lengthNs;
    private long sentBefore;
    private long allocatedBefore;
    private boolean running;

    private volatile CompletableFuture<Burst> outcome = new CompletableFuture<>();
    private final AtomicBoolean requested = new AtomicBoolean();

    Load(Connection connection) {
        this.connection = connection;
    }

    /** Runs one burst, and waits until it has stopped sending. */
    final Burst run(Duration length, Duration timeout) throws IOException, InterruptedException {
        lengthNs = length.toNanos();
        outcome = new CompletableFuture<>();
        requested.set(true);
        connection.onWritable(this);
        CompletableFuture<Void> inputEnded = connection.inputEnded();
        if (!Futures.endsWithin(CompletableFuture.anyOf(outcome, inputEnded), length.plus(timeout))) {
            throw Control.unanswered(timeout, null);
        }
        if (!outcome.isDone()) {
            Futures.await(inputEnded);
            throw new IOException("the server closed the connection during the test");
        }
        return Futures.await(outcome);
    }

    @Override
    public final void onWritable() throws HawserException {
        if (!running && requested.getAndSet(false)) {
            running = true;
            sentBefore = sent;
            allocatedBefore = Heap.allocatedByThisThread();
            endNs = System.nanoTime() + lengthNs;
        }
        if (running) {
            send();
        }
    }

    /** Sends what it can. Called when a burst starts, and when there is room again. */
    abstract void send() throws HawserException;

    /** Sends the next message if the queue has room. */
    final boolean trySendNext(Payload payload) throws HawserException {
        try (SendBuffer buffer = connection.tryAcquire(payload.size())) {
            if (buffer == null) {
                return false;
            }
            payload.write(buffer, sent++);
            buffer.send(payload.size());
            return true;
        }
    }

    final void endBurst() {
        long allocated = Heap.allocatedByThisThread() - allocatedBefore;
        running = false;
        outcome.complete(new Burst(sent - sentBefore, allocated));
    }

    final void failBurst(Throwable cause) {
        running = false;
        outcome.completeExceptionally(cause);
    }
}
