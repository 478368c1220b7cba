package dev.hawser.bench.agent;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Round trips of 64 bytes over the JDK's blocking Unix socket, from a direct buffer. */
final class UnixSocketLibrary implements Library {
    private static final int SIZE = 64;

    private final ByteBuffer buffer = ByteBuffer.allocateDirect(SIZE);
    private final Exchange exchange = new Exchange();
    private @Nullable SocketChannel channel;

    @Override
    public int serve(InetAddress local) throws IOException {
        int name = Library.newName();
        ServerSocketChannel listener =
                ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(address(name));
        Thread.ofPlatform().daemon().start(() -> {
            try (SocketChannel client = listener.accept()) {
                Files.delete(address(name).getPath());
                for (Checker checker = new Checker(); ; ) {
                    read(client);
                    checker.check(buffer.getLong(0), buffer.getLong(SIZE - Long.BYTES));
                    client.write(buffer.flip());
                }
            } catch (IOException e) {
                Agent.die(e);
            }
        });
        return name;
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) throws IOException {
        channel = SocketChannel.open(address(server.getPort()));
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws IOException {
        SocketChannel to = Objects.requireNonNull(channel);
        CompletableFuture<Outcome> outcome = exchange.begin(false, SIZE, nanos);
        while (!outcome.isDone()) {
            long stamp = exchange.next();
            to.write(buffer.clear().putLong(0, stamp).putLong(SIZE - Long.BYTES, stamp));
            read(to);
            exchange.onAnswer(
                    buffer.getLong(0),
                    buffer.getLong(SIZE - Long.BYTES),
                    (stamp & Checker.ECHO) != 0 ? SIZE : Checker.CONFIRMATION);
        }
        return outcome.resultNow();
    }

    private void read(SocketChannel from) throws IOException {
        for (buffer.clear(); buffer.hasRemaining(); ) {
            if (from.read(buffer) < 0) {
                throw new IOException("the peer has gone");
            }
        }
    }

    private static UnixDomainSocketAddress address(int name) {
        return UnixDomainSocketAddress.of(Path.of(System.getProperty("java.io.tmpdir"), "hawser-bench-" + name));
    }
}
