package dev.hawser.tests.netty;

import static dev.hawser.tests.netty.ChannelSuite.option;
import static dev.hawser.tests.netty.ChannelSuite.write;
import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Logs;
import dev.hawser.tests.support.Medium;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A close that has succeeded has lost nothing. */
@ExtendWith(Leaks.class)
class CloseTest {
    private static final int TAIL = 3_000_000;

    private final Loops loops = new Loops(Medium.TCP);
    private final Recorder atServer = new Recorder();
    private final Recorder atClient = new Recorder();
    private final CompletableFuture<Void> thaw = new CompletableFuture<>();

    @AfterEach
    void nothingIsLeft() {
        thaw.complete(null);
        loops.close();
        atServer.discard();
    }

    @Test
    void aCloseWaitsUntilThePeerHasConfirmed() throws Exception {
        Channel client = writeToAFrozenServer(loops.client());

        List<ChannelFuture> closes = List.of(client.close(), client.close(), client.closeFuture());
        client.eventLoop().schedule(() -> {}, 100, TimeUnit.MILLISECONDS).sync();
        assertThat(client.isActive()).isFalse();
        assertThat(closes).noneMatch(ChannelFuture::isDone);

        thaw.complete(null);
        atClient.awaitInactive();
        assertThat(closes).allMatch(ChannelFuture::isSuccess);
        assertThat(atServer.take(100)).isEqualTo(bytes(100, 1));
    }

    @Test
    void everyCloseFailsIfThePeerNeverConfirms() throws Exception {
        Channel client =
                writeToAFrozenServer(loops.client().option(option(Option.CLOSE_TIMEOUT), Duration.ofMillis(100)));

        assertTimedOut(client.close().await());
        assertTimedOut(client.close().await());
        atClient.awaitInactive();
    }

    @Test
    void aWriteThatIsFlushedJustBeforeACloseArrivesThoughItNeedsAGrant() throws Exception {
        loops.client().handler(atClient).connect(listen()).sync();
        atServer.channel();
        HawserChannel client = atClient.channel();

        ChannelFuture written = client.eventLoop()
                .submit(() -> {
                    ChannelFuture write = write(client, bytes(40_000, 9));
                    var _ = client.close();
                    return List.of(write);
                })
                .get()
                .getFirst();

        written.sync();
        client.close().sync();
        assertThat(atServer.take(40_000)).isEqualTo(bytes(40_000, 9));
    }

    @Test
    void aLingerOfZeroWaitsForNothing() throws Exception {
        Channel client = writeToAFrozenServer(loops.client().option(ChannelOption.SO_LINGER, 0));

        assertThat(client.close().await().isSuccess()).isTrue();
        assertThat(atServer.hasRead()).isFalse();
    }

    @Test
    void aShutdownKeepsItsOwnDeadlineAndReportsTheLoss() throws Exception {
        EventLoopGroup hasty = new MultiThreadIoEventLoopGroup(
                1,
                HawserIoHandler.newFactory(Medium.TCP
                        .options()
                        .set(Option.CLOSE_TIMEOUT, Duration.ofMillis(100))
                        .build()));
        ChannelFuture closed;
        try (Logs logs = Logs.collect()) {
            closed = writeToAFrozenServer(new Bootstrap()
                            .group(hasty)
                            .channel(HawserChannel.class)
                            .option(option(Option.CLOSE_TIMEOUT), Duration.ofHours(1)))
                    .close();
            closed.channel().eventLoop().submit(() -> {}).sync();
            Loops.shutDown(hasty);
            assertThat(logs.containing("may be lost")).hasSize(1);
        } finally {
            Loops.shutDown(hasty);
        }

        assertTimedOut(closed);
        atClient.awaitInactive();
    }

    @ParameterizedTest
    @ValueSource(strings = {"close", "closeFuture", "shutdown"})
    void aProcessThatExitsLosesNothingAfter(String awaited) throws Exception {
        InetSocketAddress address = listen();

        ChildJvm.runWithLibraries("-XX:TieredStopAtLevel=1", Exits.class, address.getPort() + " " + awaited);

        atServer.awaitInactive();
        assertThat(atServer.take(TAIL)).isEqualTo(bytes(TAIL, 2));
        assertThat(atServer.events).isEmpty();
    }

    private static void assertTimedOut(ChannelFuture closed) {
        assertThat(closed.cause())
                .isInstanceOf(SocketException.class)
                .hasCauseInstanceOf(HawserException.Timeout.class)
                .hasMessageContaining("close-timeout of 100 ms")
                .hasMessageContaining("may be lost");
    }

    private InetSocketAddress listen() throws InterruptedException {
        return (InetSocketAddress) loops.server()
                .childOption(ChannelOption.AUTO_READ, false)
                .childHandler(atServer)
                .bind()
                .sync()
                .channel()
                .localAddress();
    }

    private Channel writeToAFrozenServer(Bootstrap client) throws Exception {
        client.handler(atClient).connect(listen()).sync();
        CompletableFuture<Void> frozen = new CompletableFuture<>();
        atServer.channel().eventLoop().execute(() -> {
            frozen.complete(null);
            thaw.join();
        });
        frozen.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
        return write(atClient.channel(), bytes(100, 1)).sync().channel();
    }

    /** Writes to a server that does not read, and ends its process as soon as one future has completed. */
    static final class Exits {
        private Exits() {}

        public static void main(String[] args) throws Exception {
            EventLoopGroup group = new MultiThreadIoEventLoopGroup(
                    1, HawserIoHandler.newFactory(Medium.TCP.options().build()));
            Channel channel = new Bootstrap()
                    .group(group)
                    .channel(HawserChannel.class)
                    .handler(new Recorder())
                    .connect(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]))
                    .sync()
                    .channel();
            write(channel, bytes(TAIL, 2)).sync();
            switch (args[1]) {
                case "close" -> channel.close().sync();
                case "closeFuture" -> channel.close().channel().closeFuture().sync();
                default -> group.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
            }
            System.exit(0);
        }
    }
}
