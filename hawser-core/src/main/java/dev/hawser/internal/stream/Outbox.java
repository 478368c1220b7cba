package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.WritableHandler;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Takes a stream's outgoing messages from any thread, once {@link SendQueue} has admitted them. On the loop a message
 * is written straight into its frame. Elsewhere it is written into a buffer of its own, which a lock-free stack hands
 * to the loop.
 */
final class Outbox {
    private final StreamContext context;
    private final Loop loop;
    private final SendLog log;
    private final SendQueue queue;
    private final FrameBuilder frames;
    private final Flushes flushes;
    private final AtomicReference<@Nullable Parcel> handedOver = new AtomicReference<>();
    private final Signal service;
    private final Signal writable;
    private final Signal flush;
    private final Claim claim;
    private final int maxMessage;
    private volatile @Nullable WritableHandler writableHandler;
    private volatile boolean endWanted;
    private boolean endWritten;
    private boolean ended;

    Outbox(StreamContext context, SendLog log) {
        this.context = context;
        this.loop = context.loop();
        this.log = log;
        this.service = context.signal(this::service);
        this.writable = context.signal(this::runWritableHandler);
        this.queue = new SendQueue(context, log, writable);
        this.frames = new FrameBuilder(context.pool(), log);
        this.flushes = new Flushes(log);
        this.flush = context.flush();
        this.claim = new Claim(this, frames);
        this.maxMessage = context.peerMaxMessage();
    }

    SendQueue queue() {
        return queue;
    }

    /** Returns {@code size} if the peer accepts a message that large. */
    int checkSize(long size) {
        if (size < 0 || size > maxMessage) {
            throw new IllegalArgumentException("a message of " + size + " bytes is outside the 0 to " + maxMessage
                    + " that " + context.peer() + " accepts; split it, or raise max-message-size there");
        }
        return (int) size;
    }

    void send(MemorySegment source, long offset, int size, int tag) throws HawserException {
        if (loop.inLoop() && size <= FrameBuilder.ONE_FRAME) {
            catchUp();
            try {
                frames.copy(source, offset, size, tag);
            } catch (FabricException e) {
                throw context.outOfMemory(e);
            }
            flush.raiseOnLoop();
        } else {
            try (Loan loan = lend(size)) {
                loan.put(0, source, offset, size);
                loan.send(size, tag);
            }
        }
    }

    /** Sends the parts, which must be of this node, as one message of {@code size} bytes. */
    CompletableFuture<Void> sendInPlace(List<RegionView> parts, int size) throws HawserException {
        InPlace message = new InPlace(loop, parts, size);
        RegionView.enterAll(parts);
        boolean accepted = false;
        try {
            Parcel place = Parcel.of(context.pool().take(Pool.SMALL), this, 0);
            place.standsFor = message;
            place.send(0);
            accepted = true;
            return message.done;
        } catch (FabricException e) {
            throw context.outOfMemory(e);
        } finally {
            if (!accepted) {
                RegionView.leaveAll(parts);
            }
        }
    }

    Loan lend(int size) throws HawserException {
        try {
            if (loop.inLoop() && size <= FrameBuilder.ONE_FRAME && !claim.isLent()) {
                return claim.take(size);
            }
            return Parcel.of(context.pool().take(FrameBuilder.PAYLOAD_OFFSET + Records.padded(size)), this, size);
        } catch (FabricException e) {
            throw context.outOfMemory(e);
        }
    }

    /** Sends the claim, which lies at {@code offset} of its buffer. It is used up, even if this throws. */
    void commitClaim(int offset, int length, int tag) throws HawserException {
        try {
            catchUp();
            frames.commitClaim(offset, length, tag);
        } catch (FabricException e) {
            throw context.outOfMemory(e);
        } finally {
            frames.dropClaim();
        }
        flush.raiseOnLoop();
    }

    /** Sends a filled parcel. Its reference to the buffer is used up, even if this throws. */
    void commit(Parcel parcel) throws HawserException {
        boolean passedOn = false;
        try {
            if (loop.inLoop()) {
                catchUp();
                adopt(parcel);
            } else {
                queue.handOver(parcel.chunk.capacity());
                passedOn = true;
                push(parcel);
            }
        } finally {
            if (!passedOn) {
                parcel.chunk.release();
            }
        }
    }

    void onWritable(WritableHandler handler) {
        writableHandler = handler;
        writable.raise();
    }

    void shutdown() {
        if (!queue.isShut()) {
            queue.shut(new HawserException.Closed("the output to " + context.peer() + " was shut down", null));
            endWanted = true;
            service.raise();
        }
    }

    CompletableFuture<Void> flush() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        boolean running = loop.execute(() -> {
            takeOver();
            flushes.add(done);
            flush.raiseOnLoop();
        });
        if (!running) {
            flushes.settleEnded(done);
        }
        return done;
    }

    /** The rest runs on the loop. */
    void acknowledged() {
        queue.publish();
        queue.wakeIfRoom();
        flushes.settleConfirmed();
    }

    /** Returns whether the peer has confirmed every message that any thread has sent. */
    boolean isConfirmed() {
        return !queue.hasHandOvers() && log.confirmed() == log.accepted();
    }

    void shrink() {
        if (log.isEmpty() && !claim.isLent()) {
            frames.releaseTail();
            log.clear();
        }
    }

    /** Drops what is unconfirmed, and returns whether nothing was. */
    boolean end(HawserException reason) {
        queue.shut(reason);
        boolean confirmed = isConfirmed();
        ended = true;
        writableHandler = null;
        takeOver();
        frames.releaseTail();
        log.clear();
        flushes.end(confirmed ? null : reason);
        return confirmed;
    }

    /** Other threads' messages go first: they may have happened before this one. */
    private void catchUp() throws HawserException {
        if (queue.checkHandOvers()) {
            takeOver();
        }
    }

    private void push(Parcel parcel) {
        Parcel top;
        do {
            top = handedOver.get();
            parcel.next = top;
        } while (!handedOver.compareAndSet(top, parcel));
        service.raise();
    }

    private void service() {
        takeOver();
        if (endWanted && !endWritten && !ended && !queue.hasHandOvers()) {
            endWritten = true;
            try {
                frames.end();
            } catch (FabricException e) {
                context.abort().accept(context.outOfMemory(e));
            }
            flush.raiseOnLoop();
        }
    }

    private void takeOver() {
        Parcel oldest = null;
        for (Parcel parcel = handedOver.getAndSet(null), below; parcel != null; parcel = below) {
            below = parcel.next;
            parcel.next = oldest;
            oldest = parcel;
        }
        long bytes = 0;
        for (Parcel parcel = oldest, after; parcel != null; parcel = after) {
            after = parcel.next;
            parcel.next = null;
            bytes += parcel.chunk.capacity();
            adopt(parcel);
            parcel.chunk.release();
        }
        if (bytes > 0) {
            queue.takenOver(bytes);
        }
    }

    /** The sender has already been told that the message is accepted, so failing to log it ends the connection. */
    private void adopt(Parcel parcel) {
        InPlace inPlace = parcel.standsFor;
        parcel.standsFor = null;
        try {
            if (inPlace != null) {
                inPlace.log(ended ? null : frames);
            } else if (!ended) {
                frames.adopt(parcel.chunk, parcel.length, parcel.tag);
            }
        } catch (FabricException e) {
            ended = true;
            queue.shut(context.outOfMemory(e));
            context.abort().accept(context.outOfMemory(e));
        }
        if (ended) {
            log.lose();
        } else {
            flush.raiseOnLoop();
        }
        if (inPlace != null) {
            inPlace.await(flushes);
        }
    }

    private void runWritableHandler() {
        WritableHandler handler = writableHandler;
        if (handler != null && !queue.isShut()) {
            try {
                handler.onWritable();
            } catch (Throwable e) {
                queue.shut(context.handlerFailed(e));
            }
        }
    }
}
