package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.spi.eventloop.Pipe;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.WritableByteChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A channel's output: moves flushed buffers and file regions into its pipe, many small ones at a time. */
final class Outbound implements WritableByteChannel {
    private static final int MAX_PARTS = 1024;

    /** Several times what a pipe accepts in one write, so that its messages are full whatever the buffers' sizes. */
    private static final int MAX_BYTES = 256 * 1024;

    private final Channel channel;
    private final Attachment attachment;
    private final Pipe pipe;
    private final ByteBuffer[] single = new ByteBuffer[1];
    private boolean refused;
    private boolean due;
    private boolean stopped;
    private boolean stalled;
    private long refusedAtNs;

    /**
     * The channel's outbound buffer, kept for use during a close. Netty detaches it from the channel when the close
     * begins, but fails its writes only when the close ends.
     */
    private @Nullable ChannelOutboundBuffer backlog;

    Outbound(Channel channel, Attachment attachment, Pipe pipe) {
        this.channel = channel;
        this.attachment = attachment;
        this.pipe = pipe;
    }

    /** Called during the engine's turn, so it must not run the pipeline. */
    void onWritable() {
        if (refused) {
            refused = false;
            resumeSoon();
        }
    }

    /** Returns whether a write that stopped early can now continue, and clears that flag. */
    boolean takeDue() {
        boolean was = due;
        due = false;
        return was;
    }

    boolean hasBacklog() {
        return backlog != null && !backlog.isEmpty();
    }

    /** Returns the time at which the pipe began to refuse writes, or the present time if it is not refusing them. */
    long waitingSinceNs() {
        return stalled ? refusedAtNs : attachment.host().tick();
    }

    /** Continues the flushed writes of a closing channel. Returns true if some remain and none has just failed. */
    boolean writeBacklog() {
        try {
            write(Objects.requireNonNull(backlog));
            return hasBacklog();
        } catch (Throwable e) {
            Objects.requireNonNull(backlog).remove(Errors.ofThrown(e));
            return false;
        }
    }

    /** Fails the writes that remain after the channel has closed. */
    void failBacklog() {
        if (backlog != null) {
            backlog.addFlush();
            while (!backlog.isEmpty()) {
                backlog.remove(new ClosedChannelException());
            }
        }
    }

    /**
     * Stops writing, because the pipe is closing. A promise's listener may cause this in the middle of {@link #write}.
     */
    void stop() {
        stopped = true;
    }

    void write(ChannelOutboundBuffer flushed) throws IOException {
        backlog = flushed;
        attachment.host().keepUp();
        for (int writes = channel.config().getWriteSpinCount(); !refused && !stopped && !flushed.isEmpty(); writes--) {
            if (writes == 0) {
                resumeSoon();
                return;
            }
            if (flushed.current() instanceof FileRegion region) {
                writeRegion(flushed, region);
            } else if (Packer.suits(flushed)) {
                flushed.removeBytes(write(attachment.engine().packer().pack(flushed)));
            } else {
                ByteBuffer[] parts = flushed.nioBuffers(MAX_PARTS, MAX_BYTES);
                int count = flushed.nioBufferCount();
                flushed.removeBytes(count == 0 ? 0 : send(parts, count, flushed.nioBufferSize()));
            }
        }
    }

    /** Called by {@link FileRegion#transferTo}. */
    @Override
    public int write(ByteBuffer source) throws IOException {
        single[0] = source;
        return source.hasRemaining() ? send(single, 1, source.remaining()) : 0;
    }

    @Override
    public boolean isOpen() {
        return !stopped;
    }

    @Override
    public void close() {}

    private void resumeSoon() {
        due = true;
        attachment.wake();
    }

    /**
     * Writes to the pipe and flushes the engine. As on a socket, the bytes go out before their promises complete, so
     * that a slow listener cannot delay them.
     */
    private int send(ByteBuffer[] parts, int count, long bytes) throws IOException {
        try {
            int written = pipe.write(parts, count, bytes);
            refused = written == 0;
            refusedAtNs = refused && !stalled ? attachment.host().tick() : refusedAtNs;
            stalled = refused;
            advance(parts, written);
            attachment.host().flush();
            return written;
        } catch (HawserException e) {
            throw Errors.ofWrite(e);
        }
    }

    /**
     * Moves the parts' positions past the written bytes. Netty caches these views of its buffers, and offers a partly
     * written one again without moving its position.
     */
    private static void advance(ByteBuffer[] parts, int bytes) {
        for (int i = 0, left = bytes; left > 0; i++) {
            int length = Math.min(left, parts[i].remaining());
            parts[i].position(parts[i].position() + length);
            left -= length;
        }
    }

    private void writeRegion(ChannelOutboundBuffer flushed, FileRegion region) throws IOException {
        if (region.transferred() < region.count()) {
            flushed.progress(region.transferTo(this, region.transferred()));
        }
        // A progress listener may have closed the channel, which empties the outbound buffer.
        if (!flushed.isEmpty() && region.transferred() >= region.count()) {
            flushed.remove();
        }
    }
}
