package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.Transport;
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
 * A channel's input. While the pipeline wants to read, bytes are copied out of the engine as they arrive, into the
 * buffers that the pipeline will get. A handler that keeps those buffers therefore holds none of the connection's
 * memory. While no read is wanted, the pipe is paused. Bytes that wait here count against the pipe's window and the
 * node's memory budget.
 */
final class Inbound {
    private static final int MAX_SPARE_BYTES = 64 * 1024;

    /** The limit on waiting bytes with {@code autoRead}: about what one round of reads gives to the pipeline. */
    private static final int MAX_READ_AHEAD = 1024 * 1024;

    private record ReadBuffer(ByteBuf buffer, MemorySegment memory) {}

    private final HawserChannel channel;
    private final Attachment attachment;
    private final Deque<ByteBuf> waiting = new ArrayDeque<>(2);
    private @Nullable HawserException failure;

    /** What the application's allocator threw. Bytes were lost with it, so the channel must fail. */
    private @Nullable Throwable allocationFailure;

    private @Nullable ReadBuffer readBuffer;
    private @Nullable Pipe pipe;

    /** Only in shared memory, where another flush costs next to nothing. */
    private @Nullable ReadPacer pacer;

    private int waitingBytes;
    private boolean paused = true;
    private boolean readRequested;
    private boolean reading;

    /**
     * Whether the peer has hung up. Its remaining bytes then go to the pipeline without a read request, as on Netty's
     * epoll transport, so that the pipeline sees the end of input.
     */
    private boolean hungUp;

    private boolean ended;
    private boolean endReported;
    private volatile boolean shut;

    Inbound(HawserChannel channel, Attachment attachment) {
        this.channel = channel;
        this.attachment = attachment;
    }

    void start(Pipe opened) {
        pipe = opened;
        pacer = opened.transport().kind() == Transport.Kind.SHM ? new ReadPacer(attachment.host()::tick) : null;
        update();
    }

    /** Called during the engine's turn, so it must not run the pipeline. */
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

    /** Returns the size of the pipeline's next read. Called during the engine's turn. */
    int readSize() {
        try {
            return shut ? MAX_SPARE_BYTES : Math.max(1, sizes().guess());
        } catch (Throwable e) {
            failWith(e);
            return 1;
        }
    }

    private void failWith(Throwable thrown) {
        allocationFailure = thrown;
        attachment.wake();
    }

    /**
     * Returns a buffer for the engine to read a socket into. Returns null if no input is wanted, or if direct buffers
     * are not pooled and so are expensive. Called during the engine's turn.
     */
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
            // The bytes are copied into smaller buffers instead. If allocating those fails too, the channel fails.
            ReferenceCountUtil.release(buffer);
            return null;
        }
    }

    void free() {
        Objects.requireNonNull(readBuffer).buffer.release();
        readBuffer = null;
    }

    /**
     * Returns how much buffer space would be wasted by keeping a slice of the read buffer instead of copying. The
     * caller bounds this, so that a peer cannot make the channel hold a large buffer for each byte of its window.
     */
    private int unusedIfKept(ReadBuffer in, int length) {
        ByteBuf last = waiting.peekLast();
        return in.buffer.capacity() - length + (last == null ? 0 : last.writableBytes());
    }

    private void copy(MemorySegment from, long at, int length) {
        for (int done = 0; done < length; ) {
            ByteBuf last = waiting.peekLast();
            if (last == null || !last.isWritable()) {
                last = channel.alloc().ioBuffer(Math.max(length - done, Math.min(sizes().guess(), MAX_SPARE_BYTES)));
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

    /** Called during the engine's turn, so it must not run the pipeline. */
    void onHangUp() {
        hungUp = true;
        update();
    }

    /** Called during the engine's turn, so it must not run the pipeline. */
    void end(@Nullable HawserException error) {
        ended = true;
        failure = error;
        onHangUp();
    }

    void want(boolean more) {
        readRequested = more;
        update();
    }

    /** Any thread may call this. */
    boolean isShut() {
        return shut;
    }

    /** Discards the waiting bytes, and all that arrive later. */
    void shut() {
        int bytes = waitingBytes;
        close();
        pipe().consumed(bytes);
        update();
    }

    /**
     * Like {@link #shut}, for when the pipe is about to close. The bytes are not reported as consumed, because closing
     * the pipe releases them.
     */
    void close() {
        shut = true;
        waitingBytes = 0;
        for (ByteBuf buffer; (buffer = waiting.poll()) != null; ) {
            buffer.release();
        }
    }

    /**
     * Gives the pipeline the bytes that it has asked for. Once all bytes have been read, reports the end of input
     * without waiting for a read request.
     */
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
            reportEnd();
        }
        update();
    }

    private Pipe pipe() {
        return Objects.requireNonNull(pipe);
    }

    private boolean readIsDue() {
        return (readRequested || hungUp) && !waiting.isEmpty();
    }

    private boolean wantsBytes() {
        if (shut) {
            return true;
        }
        // The pipeline requests the next read only after a round of reads, and the engine may run a turn during that
        // round. So a round in progress counts as a request.
        return (hungUp || channel.config().isAutoRead())
                ? (readRequested || reading || hungUp) && waitingBytes < MAX_READ_AHEAD
                : readRequested && waitingBytes < readSize();
    }

    private boolean endIsDue() {
        return ended && !endReported && waiting.isEmpty();
    }

    /** Pauses or resumes the pipe, and wakes the channel if there are bytes or an end of input to deliver. */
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
        int left = pacer == null ? Integer.MAX_VALUE : pacer.beginRound(waitingBytes);
        do {
            int guess = Math.max(1, sizes.guess());
            int most = Math.min(guess, left);
            ByteBuf first = waiting.getFirst();
            ByteBuf next = first.readableBytes() <= most ? waiting.removeFirst() : first.readRetainedSlice(most);
            left -= next.readableBytes();
            sizes.attemptedBytesRead(guess);
            sizes.lastBytesRead(next.readableBytes());
            sizes.incMessagesRead(1);
            waitingBytes -= next.readableBytes();
            pipe().consumed(next.readableBytes());
            readRequested = false;
            channel.pipeline().fireChannelRead(next);
        } while (left > 0 && !waiting.isEmpty() && mayContinueReading(sizes));
        sizes.readComplete();
        channel.pipeline().fireChannelReadComplete();
        if (pacer != null) {
            pacer.endRound();
        }
        reading = false;
    }

    /**
     * Returns whether the round of reads may continue. Netty takes a short read to mean that a socket is drained. That
     * guess is overridden, because the caller knows that more bytes are waiting.
     */
    @SuppressWarnings("deprecation")
    private static boolean mayContinueReading(RecvByteBufAllocator.Handle sizes) {
        return sizes instanceof RecvByteBufAllocator.ExtendedHandle extended
                ? extended.continueReading(UncheckedBooleanSupplier.TRUE_SUPPLIER)
                : sizes.continueReading();
    }

    private void reportEnd() {
        ChannelPipeline pipeline = channel.pipeline();
        boolean wasShut = shut;
        endReported = true;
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
