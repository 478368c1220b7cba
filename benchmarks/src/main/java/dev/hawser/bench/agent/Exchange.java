package dev.hawser.bench.agent;

import java.util.concurrent.CompletableFuture;

/** The client's side of one connection: which message goes next, in round trips or in a stream. For one thread. */
final class Exchange {
    /** No message may go until an answer has come. */
    static final long WAIT = -1;

    private CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private long number;
    private long firstNumber;
    private long awaited = WAIT;
    private boolean running;
    private boolean stream;
    private int size;
    private int clockMask;
    private long nanos;
    private long startNs;

    CompletableFuture<Outcome> begin(boolean asStream, int messageSize, long lengthNs) {
        outcome = new CompletableFuture<>();
        firstNumber = number;
        stream = asStream;
        size = messageSize;
        // Reading the clock costs as much as a small message.
        clockMask = messageSize > 4096 ? 0 : asStream ? 255 : 15;
        nanos = lengthNs;
        running = true;
        return outcome;
    }

    int size() {
        return size;
    }

    boolean maySend() {
        return running && awaited == WAIT;
    }

    /** Returns the stamp of the next message, which must then be sent. */
    long next() {
        long flags = number == firstNumber
                ? Checker.WHOLE | Checker.CONFIRM
                : !stream ? Checker.ECHO : isOver() ? Checker.CONFIRM : 0;
        long stamp = number++ << Checker.FLAG_BITS | flags;
        awaited = flags == 0 ? WAIT : stamp;
        return stamp;
    }

    void onAnswer(long first, long last, int length) {
        if (first != awaited
                || last != awaited
                || length != ((first & Checker.ECHO) != 0 ? size : Checker.CONFIRMATION)) {
            throw new IllegalStateException("the answer to message " + (number - 1) + " is damaged");
        }
        awaited = WAIT;
        if ((first & Checker.WHOLE) != 0) {
            startNs = System.nanoTime();
        } else if (stream || isOver()) {
            running = false;
            outcome.complete(new Outcome(number - firstNumber - 1, System.nanoTime() - startNs));
        }
    }

    private boolean isOver() {
        return (number & clockMask) == 0 && System.nanoTime() - startNs >= nanos;
    }
}
