package dev.hawser.examples.http;

import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserServerChannel;
import dev.hawser.netty.PlainTcp;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpServerKeepAliveHandler;
import io.netty.handler.codec.http.HttpUtil;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;

/** Tells each client which transport it came by. */
public final class HelloServer implements AutoCloseable {
    private final EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, HawserIoHandler.newFactory());

    /** Starts to listen, and returns the address. */
    public InetSocketAddress listen(InetSocketAddress local) throws InterruptedException {
        return (InetSocketAddress) new ServerBootstrap()
                .group(group)
                .channel(HawserServerChannel.class)
                .option(HawserChannelOption.PLAIN_TCP, PlainTcp.WHEN_NEEDED)
                .childHandler(new ChannelInitializer<HawserChannel>() {
                    @Override
                    protected void initChannel(HawserChannel channel) {
                        channel.pipeline()
                                .addLast(new HttpServerCodec(), new HttpServerKeepAliveHandler(), new Hello());
                    }
                })
                .bind(local)
                .sync()
                .channel()
                .localAddress();
    }

    @Override
    public void close() {
        group.shutdownGracefully(0, 10, TimeUnit.SECONDS).syncUninterruptibly();
    }

    private static final class Hello extends SimpleChannelInboundHandler<HttpObject> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
            if (part instanceof HttpRequest request) {
                String text = "Hello over " + ((HawserChannel) context.channel()).transport() + "\n";
                FullHttpResponse response = new DefaultFullHttpResponse(
                        request.protocolVersion(), HttpResponseStatus.OK, ByteBufUtil.writeUtf8(context.alloc(), text));
                HttpUtil.setContentLength(response, response.content().readableBytes());
                var _ = context.writeAndFlush(response);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            var _ = context.close();
        }
    }
}
