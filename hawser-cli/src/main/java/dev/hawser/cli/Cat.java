package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** {@code hawser cat}: joins standard input and output to one connection. */
final class Cat implements Command {
    private enum Wire {
        HAWSER
    }

    /** How long a direction gets to finish by itself once the connection has ended. */
    private static final Duration GRACE = Duration.ofMillis(500);

    private final Supplier<Optional<String>> peer;
    private final Supplier<Optional<String>> listen;

    Cat(Syntax syntax) {
        peer = syntax.optionalPeer();
        listen = syntax.optional("--listen", "HOST:PORT", Parsers::listenAddress, "Wait for one peer instead.");
        var _ = syntax.option(
                "--wire", "hawser", "hawser", text -> Parsers.choice(Wire.class, text), "The peer's protocol.");
    }

    @Override
    public boolean writesData() {
        return true;
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        if (peer.get().isPresent() == listen.get().isPresent()) {
            throw new UsageException("give either HOST:PORT or --listen HOST:PORT");
        }
        try (Session session = peer.get().isPresent()
                        ? Session.dial(common.options(), peer.get().orElseThrow(), report)
                        : Session.acceptOne(common.options(), listen.get().orElseThrow(), report);
                Progress _ = Progress.ofTraffic(!Terminal.ON_OUTPUT, session.connection())) {
            Connection connection = session.connection();
            long startNs = System.nanoTime();
            copy(connection);
            double seconds = (System.nanoTime() - startNs) / 1e9;
            session.finish();
            long sent = connection.count(Counter.BYTES_SENT);
            long received = connection.count(Counter.BYTES_RECEIVED);
            report.key("bytes_sent", sent).key("bytes_received", received).key("seconds", seconds);
            report.key("bytes_per_second", Math.max(sent, received) / seconds);
        }
    }

    /** Each wait here lasts only while the peer is alive, or while this process's own reader is taking data. */
    private static void copy(Connection connection) throws IOException, InterruptedException {
        CompletableFuture<Void> input = Futures.start("stdin", () -> StandardStreams.sendInput(connection));
        CompletableFuture<Void> output = Futures.start("stdout", () -> StandardStreams.writeOutput(connection));
        CompletableFuture<Void> closed = connection.closed();
        try {
            awaitUnlessFailed(CompletableFuture.anyOf(input, closed), output);
            if (!Futures.endsWithin(input, GRACE)) {
                throw new IOException("the peer closed the connection before standard input had ended");
            }
            Futures.await(input);
        } catch (IOException e) {
            if (Futures.endsWithin(closed, e instanceof HawserException ? GRACE : Duration.ZERO)) {
                // What arrived is good data. After an orderly close it is complete too, so none of it is dropped.
                var _ = Futures.endsWithin(output, closed.isCompletedExceptionally() ? GRACE : Duration.ofDays(365));
            }
            throw e;
        }
        connection.shutdownOutput();
        awaitUnlessFailed(output, closed);
        // A close has a deadline and a slow reader has none, so wait for the confirmation first. The close gives the
        // verdict.
        Futures.await(connection.flushAsync().exceptionally(_ -> null));
    }

    private static void awaitUnlessFailed(CompletableFuture<?> wanted, CompletableFuture<?> other)
            throws IOException, InterruptedException {
        Futures.await(CompletableFuture.anyOf(wanted, other));
        Futures.await(wanted);
    }
}
