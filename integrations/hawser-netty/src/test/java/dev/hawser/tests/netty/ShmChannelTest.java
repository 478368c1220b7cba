package dev.hawser.tests.netty;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Medium;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

class ShmChannelTest extends ChannelSuite {
    ShmChannelTest() {
        super(Medium.SHM);
    }

    @Test
    void aBatchThatKeepsThePipelineBusyIsReadInHalves() throws Exception {
        Queue<Integer> rounds = new ConcurrentLinkedQueue<>();
        connect(loops.server(), loops.client());
        atServer.channel().pipeline().addFirst(new ChannelInboundHandlerAdapter() {
            private int read;

            @Override
            public void channelRead(ChannelHandlerContext context, Object message) throws InterruptedException {
                read += ((ByteBuf) message).readableBytes();
                Thread.sleep(1);
                context.fireChannelRead(message);
            }

            @Override
            public void channelReadComplete(ChannelHandlerContext context) {
                rounds.add(read);
                read = 0;
                context.fireChannelReadComplete();
            }
        });

        for (int size : List.of(3000, 3000, 2000, 3000)) {
            awaitServersLoop();
            write(atClient.channel(), bytes(size, size)).sync();
            assertThat(atServer.take(size)).isEqualTo(bytes(size, size));
        }

        awaitServersLoop();
        assertThat(rounds).containsExactly(3000, 1500, 1500, 2000, 1500, 1500);
    }

    private void awaitServersLoop() throws Exception {
        atServer.channel().eventLoop().submit(() -> {}).sync();
    }
}
