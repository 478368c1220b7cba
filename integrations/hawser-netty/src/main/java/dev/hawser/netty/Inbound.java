package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.spi.eventloop.Pipe;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.UncheckedBooleanSupplier;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A channel's input. While a read is wanted, bytes are copied out of the engine as they arrive, into the buffers that the
 * pipeline will get, so a handler that keeps those holds nothing of the connection's. Otherwise the pipe is paused. What
 * waits here counts against the pipe's window and the node's budget.
 */
final class Inbound {
    private static final int MOST_SPARE = 64 * 1024;

    /** With {@code autoRead}, about what one round of reads gives to the pipeline. */
    private static final int MOST_READ_AHEAD = 1024 * 1024;

    private record ReadBuffer(ByteBuf buffer, MemorySegment memory) {}

    private final HawserChannel channel;
    private final Attachment attachment;
    private final Deque<ByteBuf> waiting = new ArrayDeque<>(2);
    private @Nullable HawserException failure;

    /** What the application's allocator threw. Bytes were lost with it, so the channel must fail. */
    private @Nullable Throwable allocationFailure;

    private @Nullable ReadBuffer readBuffer;
    private @Nullable Pipe pipe;
    private int waitingBytes;
    private boolean paused = true;
    private boolean wanted;
    private boolean reading;

    /** As on epoll, what a peer sent before it hung up is read without being asked for, so that the end is seen. */
    private boolean hungUp;

    private boolean ended;
    private boolean endTold;
    private volatile boolean shut;

    Inbound(HawserChannel channel, Attachment attachment) {
        this.channel = channel;
        this.attachment = attachment;
    }

    void start(Pipe opened) {
        pipe = opened;
        update();
    }

    /** From within the engine. */
    void add(MemorySegment from, long at, int length) {
        if (shut || allocationFailure != null) {
            pipe().consumed(length);
            return;
        }
        waitingBytes += length;
        try {
            if (readBuffer != null && readBuffer.memory.equals(from) && unusedIfKept(readBuffer, length) < length) {
                waiting.add(readBuffer.buffer.retainedSlice((int) at, length));
            } else {
                copy(from, at, length);
            }
        } catch (Throwable e) {
            failWith(e);
        }
        update();
    }

    /** From within the engine too. Returns the size of the pipeline's next read. */
    int readSize() {
        try {
            return shut ? MOST_SPARE : Math.max(1, sizes().guess());
        } catch (Throwable e) {
            failWith(e);
            return 1;
        }
    }

    private void failWith(Throwable thrown) {
        allocationFailure = thrown;
        attachment.wake();
    }

    /** From within the engine: returns a buffer for it to read a socket into, unless such buffers are dear. */
    @Nullable
    MemorySegment allocate(int bytes) {
        ByteBuf buffer = null;
        try {
            if (shut || paused || !channel.alloc().isDirectBufferPooled()) {
                return null;
            }
            buffer = channel.alloc().directBuffer(bytes, bytes).writerIndex(bytes);
            readBuffer = new ReadBuffer(buffer, MemorySegment.ofBuffer(buffer.nioBuffer()));
            return readBuffer.memory;
        } catch (Throwable _) {
            // The bytes are copied instead, into smaller buffers. If those cannot be had either, the channel fails.
            ReferenceCountUtil.release(buffer);
            return null;
        }
    }

    void free() {
        Objects.requireNonNull(readBuffer).buffer.release();
        readBuffer = null;
    }

    /** Bounding this keeps a peer from having a large buffer held for each byte of its window. */
    private int unusedIfKept(ReadBuffer in, int length) {
        ByteBuf last = waiting.peekLast();
        return in.buffer.capacity() - length + (last == null ? 0 : last.writableBytes());
    }

    private void copy(MemorySegment from, long at, int length) {
        for (int done = 0; done < length; ) {
            ByteBuf last = waiting.peekLast();
            if (last == null || !last.isWritable()) {
                last = channel.alloc().ioBuffer(Math.max(length - done, Math.min(sizes().guess(), MOST_SPARE)));
                waiting.add(last);
            }
            int count = Math.min(length - done, last.writableBytes());
            MemorySegment.copy(
                    from,
                    at + done,
                    MemorySegment.ofBuffer(last.internalNioBuffer(last.writerIndex(), count)),
                    0,
                    count);
            last.writerIndex(last.writerIndex() + count);
            done += count;
        }
    }

    /** From within the engine. */
    void onHangUp() {
        hungUp = true;
        update();
    }

    /** From within the engine. */
    void end(@Nullable HawserException error) {
        ended = true;
        failure = error;
        onHangUp();
    }

    void want(boolean more) {
        wanted = more;
        update();
    }

    /** Any thread may ask. */
    boolean isShut() {
        return shut;
    }

    /** Drops what waits and all that is still to come. */
    void shut() {
        int bytes = waitingBytes;
        close();
        pipe().consumed(bytes);
        update();
    }

    /** Like {@link #shut}, where the pipe is about to close, which gives back what was not consumed. */
    void close() {
        shut = true;
        waitingBytes = 0;
        for (ByteBuf buffer; (buffer = waiting.poll()) != null; ) {
            buffer.release();
        }
    }

    /** Gives the pipeline what it has asked for. The end needs no asking, once all before it has been read. */
    void deliver() {
        if (readIsDue()) {
            read();
        }
        if (allocationFailure != null && channel.isOpen()) {
            close();
            pipe().abort();
            channel.pipeline().fireExceptionCaught(Errors.ofThrown(allocationFailure));
            attachment.close();
        } else if (endIsDue() && channel.isOpen()) {
            tellEnd();
        }
        update();
    }

    private Pipe pipe() {
        return Objects.requireNonNull(pipe);
    }

    private boolean readIsDue() {
        return (wanted || hungUp) && !waiting.isEmpty();
    }

    private boolean wantsBytes() {
        if (shut) {
            return true;
        }
        // The pipeline asks again only after a round of reads, and the engine may have a turn in the middle of one.
        return (hungUp || channel.config().isAutoRead())
                ? (wanted || reading || hungUp) && waitingBytes < MOST_READ_AHEAD
                : wanted && waitingBytes < readSize();
    }

    private boolean endIsDue() {
        return ended && !endTold && waiting.isEmpty();
    }

    /** Pauses or resumes the pipe, and has the channel run if there is something to tell the pipeline. */
    private void update() {
        if (pipe != null && paused == wantsBytes()) {
            paused = !paused;
            pipe.setPaused(paused);
        }
        if (readIsDue() || (endIsDue() && channel.isOpen())) {
            attachment.wake();
        }
    }

    @SuppressWarnings("deprecation") // It is what Unsafe returns, and what every allocator implements.
    private RecvByteBufAllocator.Handle sizes() {
        return channel.unsafe().recvBufAllocHandle();
    }

    private void read() {
        reading = true;
        var sizes = sizes();
        sizes.reset(channel.config());
        do {
            int guess = Math.max(1, sizes.guess());
            ByteBuf first = waiting.getFirst();
            ByteBuf next = first.readableBytes() <= guess ? waiting.removeFirst() : first.readRetainedSlice(guess);
            sizes.attemptedBytesRead(guess);
            sizes.lastBytesRead(next.readableBytes());
            sizes.incMessagesRead(1);
            waitingBytes -= next.readableBytes();
            pipe().consumed(next.readableBytes());
            wanted = false;
            channel.pipeline().fireChannelRead(next);
        } while (!waiting.isEmpty() && mayReadOn(sizes));
        sizes.readComplete();
        channel.pipeline().fireChannelReadComplete();
        reading = false;
    }

    /** On a socket a short read means that no more waits. Here that is known. */
    @SuppressWarnings("deprecation")
    private static boolean mayReadOn(RecvByteBufAllocator.Handle sizes) {
        return sizes instanceof RecvByteBufAllocator.ExtendedHandle extended
                ? extended.continueReading(UncheckedBooleanSupplier.TRUE_SUPPLIER)
                : sizes.continueReading();
    }

    private void tellEnd() {
        ChannelPipeline pipeline = channel.pipeline();
        boolean wasShut = shut;
        endTold = true;
        if (failure != null) {
            pipeline.fireExceptionCaught(Errors.ofRead(failure));
        }
        if (!channel.config().isAllowHalfClosure()) {
            attachment.close();
        } else if (channel.isOpen()) {
            shut = true;
            if (!wasShut) {
                pipeline.fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
            }
            pipeline.fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        }
    }
}
