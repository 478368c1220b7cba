package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Message;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.zip.CRC32C;

/** {@code hawser demo}: this process and a {@link DemoServer} exchange traffic, over RDMA if the host has it, and otherwise through shared memory. */
final class Demo implements Command {
    private static final Duration TIMEOUT = Duration.ofSeconds(90);

    private static final int SMALL_BYTES = 64;
    private static final int LARGE_BYTES = 64 * 1024;

    private final Supplier<Duration> seconds;

    Demo(Syntax syntax) {
        seconds = syntax.option("--seconds", "SECONDS", "2", Parsers::positiveSeconds, "How long the traffic lasts.");
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        List<String> settings = LocalPort.loopbackSettings(common);
        try (DemoServer server = DemoServer.start(settings, common.verbose());
                Session session = Session.dial(Common.options(settings), server.awaitAddress(TIMEOUT), report);
                Progress _ = Progress.ofTraffic(true, session.connection()::count)) {
            Echoes echoes = new Echoes(session.connection(), TIMEOUT);
            timeRoundTrips(echoes, report);
            stream(echoes, report);
            session.finish();
            server.stop(TIMEOUT);
            if (report.error().isEmpty()) {
                report.line("still open", "nothing, in either process");
            }
        }
    }

    private void timeRoundTrips(Echoes echoes, Report report) throws IOException, InterruptedException {
        Payload payload = new Payload(SMALL_BYTES, Payload.EVERY);
        RoundTrips times = new RoundTrips();
        long endNs = System.nanoTime() + seconds.get().toNanos() / 2;
        long sequence = 0;
        do {
            times.add(echoes.roundTrip(payload, sequence++));
        } while (System.nanoTime() - endNs < 0);
        times.addTo(report, SMALL_BYTES);
    }

    private void stream(Echoes echoes, Report report) throws IOException, InterruptedException {
        CRC32C sent = new CRC32C();
        CRC32C echoed = new CRC32C();
        long startNs = System.nanoTime();
        long endNs = startNs + seconds.get().toNanos() / 2;
        CompletableFuture<Void> sender = Futures.start("sender", () -> sendUntil(endNs, echoes.connection(), sent));
        byte[] chunk = new byte[LARGE_BYTES];
        long messages = 0;
        long bytes = 0;
        while (true) {
            try (Message echo = echoes.next()) {
                if (echo == null) {
                    break;
                }
                echo.copyTo(0, MemorySegment.ofArray(chunk), 0, echo.size());
                echoed.update(chunk, 0, echo.size());
                messages++;
                bytes += echo.size();
            }
        }
        long nanos = System.nanoTime() - startNs;
        Futures.await(sender);
        String checksum = HexFormat.of().toHexDigits((int) sent.getValue());
        if (sent.getValue() != echoed.getValue()) {
            throw new IOException("the echo's CRC-32C is not " + checksum + ", that of what was sent");
        }
        report.speed(messages, bytes, nanos);
        report.key("crc32c", checksum).line("checksum", "CRC-32C " + checksum + ", the same there and back");
    }

    private static void sendUntil(long endNs, Connection connection, CRC32C checksum)
            throws IOException, InterruptedException {
        byte[] chunk = new byte[Math.min(LARGE_BYTES, connection.maxMessageSize())];
        new SplittableRandom().nextBytes(chunk);
        long sequence = 0;
        do {
            ByteBuffer.wrap(chunk).putLong(sequence++);
            checksum.update(chunk);
            connection.send(chunk);
        } while (System.nanoTime() - endNs < 0);
        connection.shutdownOutput();
    }
}
