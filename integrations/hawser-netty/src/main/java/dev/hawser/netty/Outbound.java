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

    /** Some times what a pipe takes at once, so that its messages are full whatever the buffers' sizes. */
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

    /** Netty takes this from the channel when a close begins, but fails what is in it only when the close ends. */
    private @Nullable ChannelOutboundBuffer backlog;

    Outbound(Channel channel, Attachment attachment, Pipe pipe) {
        this.channel = channel;
        this.attachment = attachment;
        this.pipe = pipe;
    }

    /** From within the engine. */
    void onWritable() {
        if (refused) {
            refused = false;
            resumeSoon();
        }
    }

    /** Returns, once, whether a write that stopped early can go on. */
    boolean takeDue() {
        boolean was = due;
        due = false;
        return was;
    }

    boolean hasBacklog() {
        return backlog != null && !backlog.isEmpty();
    }

    /** Returns since when the pipe has taken nothing that it was offered, or else the present time. */
    long waitingSinceNs() {
        return stalled ? refusedAtNs : attachment.host().tick();
    }

    /** For a channel that is closing. Returns whether there is more to write, and hope of writing it. */
    boolean writeBacklog() {
        try {
            write(Objects.requireNonNull(backlog));
            return hasBacklog();
        } catch (Throwable e) {
            Objects.requireNonNull(backlog).remove(Errors.ofThrown(e));
            return false;
        }
    }

    /** Fails the writes that a closed channel has left. */
    void failBacklog() {
        if (backlog != null) {
            backlog.addFlush();
            while (!backlog.isEmpty()) {
                backlog.remove(new ClosedChannelException());
            }
        }
    }

    /** The pipe is closing, perhaps for a listener in the middle of {@link #write}. */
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
            } else {
                ByteBuffer[] parts = flushed.nioBuffers(MAX_PARTS, MAX_BYTES);
                int count = flushed.nioBufferCount();
                flushed.removeBytes(count == 0 ? 0 : send(parts, count, flushed.nioBufferSize()));
            }
        }
    }

    /** For file regions. */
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

    /** The bytes go out before their promises complete, as they do on a socket: a listener may take its time. */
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

    /** Netty keeps these views of its buffers, and offers one that was written in part again as it is. */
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
        // A listener of the progress may have closed the channel, which empties the buffer.
        if (!flushed.isEmpty() && region.transferred() >= region.count()) {
            flushed.remove();
        }
    }
}
