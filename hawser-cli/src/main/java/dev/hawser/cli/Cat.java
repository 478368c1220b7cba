package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Options;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** {@code hawser cat}: joins standard input and output to one connection. */
final class Cat implements Command {
    private enum Wire {
        HAWSER,
        CEPH,
        EASYRDMA
    }

    /** The options that apply to only some values of {@code --wire}. */
    private static final Map<String, Set<Wire>> ONLY_FOR = Map.of(
            "--direction",
            Set.of(Wire.EASYRDMA),
            "--buffers",
            Set.of(Wire.EASYRDMA),
            "--buffer-size",
            Set.of(Wire.CEPH, Wire.EASYRDMA),
            "--linger",
            Set.of(Wire.CEPH));

    /** How long a direction gets to finish by itself once the connection has ended. */
    static final Duration GRACE = Duration.ofMillis(500);

    private final Supplier<Optional<String>> peer;
    private final Supplier<Optional<String>> listen;

    private final Syntax syntax;
    private final Supplier<Wire> wire;
    private final CephCat ceph;
    private final EasyRdmaCat easyRdma;

    Cat(Syntax syntax) {
        this.syntax = syntax;
        peer = syntax.optionalPeer();
        listen = syntax.optional("--listen", "HOST:PORT", Parsers::listenAddress, "Wait for one peer instead.");
        wire = syntax.option(
                "--wire",
                "hawser|ceph|easyrdma",
                "hawser",
                text -> Parsers.choice(Wire.class, text),
                "The peer's protocol.");
        Supplier<Optional<Integer>> bufferSize = syntax.optional(
                "--buffer-size",
                "BYTES",
                Parsers::messageSize,
                "ceph: the peer's ms_async_rdma_buffer_size. Default: 128k. easyrdma: the largest message. Default: 1M.");
        ceph = new CephCat(syntax, bufferSize);
        easyRdma = new EasyRdmaCat(syntax, bufferSize);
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
        ONLY_FOR.forEach((option, wires) -> {
            if (syntax.isGiven(option) && !wires.contains(wire.get())) {
                throw new UsageException(option + " does not apply to --wire "
                        + wire.get().name().toLowerCase(Locale.ROOT));
            }
        });
        boolean listening = listen.get().isPresent();
        String address = listen.get().or(peer).orElseThrow();
        switch (wire.get()) {
            case HAWSER -> run(common.options(), address, listening, report);
            case CEPH -> ceph.run(common.options(), address, listening, report);
            case EASYRDMA -> easyRdma.run(common.options(), address, listening, report);
        }
    }

    private static void run(Options options, String address, boolean listening, Report report)
            throws IOException, InterruptedException {
        try (Session session = listening
                        ? Session.acceptOne(options, address, report)
                        : Session.dial(options, address, report);
                Progress _ = Progress.ofTraffic(!Terminal.ON_OUTPUT, session.connection()::count)) {
            long startNs = System.nanoTime();
            copy(session.connection());
            report.copied(session.connection()::count, startNs);
            session.finish();
        }
    }

    /**
     * Copies both directions. No wait needs a timeout: each lasts only while the peer is alive, or while the reader of
     * standard output is taking data.
     */
    private static void copy(Connection connection) throws IOException, InterruptedException {
        CompletableFuture<Void> input = Futures.start("stdin", () -> StandardStreams.sendInput(connection));
        CompletableFuture<Void> output = Futures.start("stdout", () -> StandardStreams.writeOutput(connection));
        CompletableFuture<Void> closed = connection.closed();
        try {
            awaitUnlessFailed(CompletableFuture.anyOf(input, closed), output);
            if (!Futures.endsWithin(input, GRACE)) {
                throw StandardStreams.cutShort();
            }
            Futures.await(input);
        } catch (IOException e) {
            if (Futures.endsWithin(closed, e instanceof HawserException ? GRACE : Duration.ZERO)) {
                // Let standard output finish, since the bytes that arrived are valid. After an orderly close they are
                // also complete, so wait until all of them are written.
                var _ = Futures.endsWithin(output, closed.isCompletedExceptionally() ? GRACE : Parsers.LONGEST);
            }
            throw e;
        }
        connection.shutdownOutput();
        awaitUnlessFailed(output, closed);
        // A close has a deadline, which a slow reader at the peer could exceed. So first wait, without a deadline,
        // until the peer has confirmed everything. A failure is ignored here, because the close reports it.
        Futures.await(connection.flushAsync().exceptionally(_ -> null));
    }

    private static void awaitUnlessFailed(CompletableFuture<?> wanted, CompletableFuture<?> other)
            throws IOException, InterruptedException {
        Futures.await(CompletableFuture.anyOf(wanted, other));
        Futures.await(wanted);
    }
}
