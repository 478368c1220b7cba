package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.netty.HawserChannel;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.Arrays;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Keeps what a channel's pipeline is told, for a test to take. */
final class Recorder extends ChannelInboundHandlerAdapter {
    final CompletableFuture<HawserChannel> active = new CompletableFuture<>();
    final Queue<Object> events = new ConcurrentLinkedQueue<>();
    final Set<Thread> threads = ConcurrentHashMap.newKeySet();

    private final BlockingQueue<ByteBuf> reads = new LinkedBlockingQueue<>();
    private final java.io.ByteArrayOutputStream taken = new java.io.ByteArrayOutputStream();
    private final CompletableFuture<Void> inactive = new CompletableFuture<>();

    HawserChannel channel() throws Exception {
        return active.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
    }

    /** Returns the next bytes. Until then, this keeps the buffers in which they came. */
    byte[] take(int count) throws InterruptedException {
        while (taken.size() < count) {
            ByteBuf next = reads.poll(Loops.PATIENCE_S, TimeUnit.SECONDS);
            assertThat(next)
                    .as("bytes after %d of %d, with the events %s", taken.size(), count, events)
                    .isNotNull();
            taken.writeBytes(ByteBufUtil.getBytes(next));
            next.release();
        }
        byte[] all = taken.toByteArray();
        taken.reset();
        taken.write(all, count, all.length - count);
        return Arrays.copyOf(all, count);
    }

    /** Releases what nobody has taken. */
    void discard() {
        for (ByteBuf next; (next = reads.poll()) != null; ) {
            next.release();
        }
    }

    boolean hasRead() {
        return !reads.isEmpty();
    }

    void awaitInactive() throws Exception {
        inactive.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        active.complete((HawserChannel) context.channel());
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        threads.add(Thread.currentThread());
        reads.add((ByteBuf) message);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        events.add(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        events.add(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        inactive.complete(null);
    }
}
