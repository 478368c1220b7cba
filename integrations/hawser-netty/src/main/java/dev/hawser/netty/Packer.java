package dev.hawser.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import java.nio.ByteBuffer;

/**
 * Copies many small flushed buffers into one. That is cheaper than asking Netty for a view of each, which it has to
 * allocate. An event loop's channels share one packer, since a pipe has copied the bytes before anything else runs.
 */
final class Packer implements ChannelOutboundBuffer.MessageProcessor {
    private static final int MIN_BUFFERS = 8;
    private static final int MAX_AVERAGE_BYTES = 512;

    private final byte[] bytes = new byte[64 * 1024];
    private final ByteBuffer view = ByteBuffer.wrap(bytes);
    private int filled;

    static boolean suits(ChannelOutboundBuffer flushed) {
        return flushed.size() >= MIN_BUFFERS
                && flushed.totalPendingWriteBytes() <= (long) flushed.size() * MAX_AVERAGE_BYTES;
    }

    /** Returns the first flushed bytes, up to the first file region. They are valid until the next call. */
    ByteBuffer pack(ChannelOutboundBuffer flushed) {
        filled = 0;
        try {
            flushed.forEachFlushedMessage(this);
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new AssertionError(e);
        }
        return view.clear().limit(filled);
    }

    @Override
    public boolean processMessage(Object message) {
        if (!(message instanceof ByteBuf buffer)) {
            return false;
        }
        int length = Math.min(buffer.readableBytes(), bytes.length - filled);
        buffer.getBytes(buffer.readerIndex(), bytes, filled, length);
        filled += length;
        return filled < bytes.length;
    }
}
