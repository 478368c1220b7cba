package dev.hawser.bench.agent;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslContext;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Netty, with pooled direct buffers, void promises and no leak detection. Messages have a length in
 * front and are read in place. A stream is flushed only when the channel is full.
 */
final class NettyLibrary implements Library {
    private static final WriteBufferWaterMark BATCH = new WriteBufferWaterMark(32 * 1024, 128 * 1024);

    private final NettyTransport transport;
    private final EventLoopGroup loop;
    private final @Nullable SslContext tls;
    private final Exchange exchange = new Exchange();
    private @Nullable Channel channel;

    NettyLibrary(NettyTransport transport) {
        this(transport, null);
    }

    NettyLibrary(NettyTransport transport, @Nullable SslContext tls) {
        this.tls = tls;
        this.transport = transport;
        this.loop = transport.loop();
    }

    @Override
    public int serve(InetAddress local) throws InterruptedException {
        int name = Library.newName();
        Channel listener = new ServerBootstrap()
                .group(loop)
                .channel(transport.serverType())
                .childOption(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel accepted) {
                        secure(accepted).addLast(new Server());
                    }
                })
                .bind(transport.isUnix() ? unixAddress(name) : new InetSocketAddress(local, 0))
                .sync()
                .channel();
        return transport.isUnix() ? name : ((InetSocketAddress) listener.localAddress()).getPort();
    }

    private ChannelPipeline secure(Channel end) {
        return tls == null ? end.pipeline() : end.pipeline().addLast(tls.newHandler(end.alloc()));
    }

    /** An abstract address, which leaves no file. */
    private static SocketAddress unixAddress(int port) {
        return new DomainSocketAddress("\0hawser-bench-" + port);
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) throws InterruptedException {
        channel = new Bootstrap()
                .group(loop)
                .channel(transport.clientType())
                .option(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
                .option(ChannelOption.WRITE_BUFFER_WATER_MARK, BATCH)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel dialled) {
                        secure(dialled).addLast(new Client());
                    }
                })
                .connect(
                        transport.isUnix() ? unixAddress(server.getPort()) : server,
                        transport.isUnix() ? null : new InetSocketAddress(from, 0))
                .sync()
                .channel();
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        CompletableFuture<Outcome> outcome = exchange.begin(test.equals("stream"), size, nanos);
        loop.execute(this::send);
        Outcome done = Outcome.await(outcome, nanos);
        transport.proof().run();
        return done;
    }

    private void send() {
        Channel to = Objects.requireNonNull(channel);
        while (exchange.maySend() && to.isWritable()) {
            write(to, exchange.next(), exchange.size());
        }
        to.flush();
    }

    private static void write(Channel to, long stamp, int size) {
        ByteBuf out = to.alloc().directBuffer(Integer.BYTES + size).writeIntLE(size);
        if ((stamp & Checker.WHOLE) != 0) {
            out.setBytes(Integer.BYTES, Checker.PATTERN.asSlice(0, size).asByteBuffer());
        }
        out.writerIndex(Integer.BYTES + size)
                .setLongLE(Integer.BYTES, stamp)
                .setLongLE(Integer.BYTES + size - Long.BYTES, stamp);
        var _ = to.write(out, to.voidPromise());
    }

    private abstract static class Reader extends ByteToMessageDecoder {
        abstract void onMessage(Channel from, ByteBuf in, int at, int size);

        @Override
        protected final void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
            for (int size;
                    in.readableBytes() >= Integer.BYTES
                            && in.readableBytes() - Integer.BYTES >= (size = in.getIntLE(in.readerIndex()));
                    in.skipBytes(Integer.BYTES + size)) {
                if (Checker.touches(size)) {
                    Checker.touch(MemorySegment.ofBuffer(in.nioBuffer(in.readerIndex() + Integer.BYTES, size)));
                }
                onMessage(context.channel(), in, in.readerIndex() + Integer.BYTES, size);
            }
        }

        @Override
        public final void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            Agent.die(cause);
        }
    }

    private static final class Server extends Reader {
        private final Checker checker = new Checker();

        @Override
        void onMessage(Channel from, ByteBuf in, int at, int size) {
            long stamp = in.getLongLE(at);
            checker.check(stamp, in.getLongLE(at + size - Long.BYTES));
            if ((stamp & Checker.WHOLE) != 0) {
                Checker.checkWhole(MemorySegment.ofBuffer(in.nioBuffer(at, size)));
            }
            if ((stamp & Checker.ECHO) != 0) {
                var _ = from.writeAndFlush(
                        in.retainedSlice(at - Integer.BYTES, Integer.BYTES + size), from.voidPromise());
            } else if ((stamp & Checker.CONFIRM) != 0) {
                write(from, stamp, Checker.CONFIRMATION);
                from.flush();
            }
        }
    }

    private final class Client extends Reader {
        @Override
        void onMessage(Channel from, ByteBuf in, int at, int size) {
            exchange.onAnswer(in.getLongLE(at), in.getLongLE(at + size - Long.BYTES), size);
            send();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            // As a task, since this is called from inside a flush.
            if (context.channel().isWritable()) {
                loop.execute(NettyLibrary.this::send);
            }
        }
    }
}
