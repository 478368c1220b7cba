package dev.hawser.cli;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.ceph.CephStream;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * {@code hawser cat --wire ceph}. Ceph's protocol has no half-close, so the end of input closes both directions, once
 * the peer is quiet.
 */
final class CephCat {
    private final Supplier<Optional<Integer>> bufferSize;
    private final Supplier<Duration> linger;

    CephCat(Syntax syntax, Supplier<Optional<Integer>> bufferSize) {
        this.bufferSize = bufferSize;
        this.linger = syntax.option(
                "--linger",
                "SECONDS",
                "3",
                Parsers::seconds,
                "ceph: after the end of input, close once the peer has been silent for this long.");
    }

    void run(Options options, String address, boolean listening, Report report)
            throws IOException, InterruptedException {
        try (Node node = Node.open(options)) {
            CephMessenger ceph = UsageException.check(() ->
                    CephMessenger.on(node).withBufferSize(bufferSize.get().orElse(CephMessenger.DEFAULT_BUFFER_SIZE)));
            CephStream stream = listening ? acceptOne(ceph, address) : ceph.connect(address);
            try (Progress _ = Progress.ofTraffic(!Terminal.ON_OUTPUT, stream::count)) {
                report.transport(stream.transport());
                long startNs = System.nanoTime();
                copy(stream, listening);
                report.copied(stream::count, startNs);
                report.carried(stream::count);
            } finally {
                // Closing the node would close the stream gracefully, and after a failure the peer would take a
                // truncated stream for a complete one.
                stream.abort();
            }
            Ledger.closeAndReport(node, report);
        }
    }

    private static CephStream acceptOne(CephMessenger ceph, String address)
            throws HawserException, InterruptedException {
        LogLines.show(Level.WARNING);
        try (CephListener listener = ceph.listen(address)) {
            Terminal.listening(listener.address());
            return listener.accept(Parsers.LONGEST);
        }
    }

    private void copy(CephStream stream, boolean listening) throws IOException, InterruptedException {
        AtomicBoolean wrote = new AtomicBoolean();
        CompletableFuture<Void> input = Futures.start("stdin", () -> {
            ByteBuffer chunk = ByteBuffer.allocateDirect(StandardStreams.CHUNK_BYTES);
            while (StandardStreams.read(chunk.clear())) {
                wrote.set(true);
                stream.write(chunk.flip());
            }
        });
        ByteBuffer chunk = ByteBuffer.allocateDirect(StandardStreams.CHUNK_BYTES);
        long quietSinceNs = System.nanoTime();
        for (int count; (count = stream.read(chunk.clear(), Duration.ofMillis(50))) >= 0; ) {
            StandardStreams.write(chunk.flip());
            if (input.isCompletedExceptionally() && !(input.exceptionNow() instanceof HawserException)) {
                Futures.await(input);
            }
            // A listener that has sent nothing is only receiving, and leaves the close to its peer.
            if (count > 0 || input.state() != Future.State.SUCCESS || (listening && !wrote.get())) {
                quietSinceNs = System.nanoTime();
            } else if (System.nanoTime() - quietSinceNs >= linger.get().toNanos()) {
                Futures.await(stream.closeAsync());
                return;
            }
        }
        Futures.await(stream.closed());
        if (!Futures.endsWithin(input, Cat.GRACE)) {
            throw StandardStreams.cutShort();
        }
        Futures.await(input);
    }
}
