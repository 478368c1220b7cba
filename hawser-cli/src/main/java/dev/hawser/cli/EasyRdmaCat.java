package dev.hawser.cli;

import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.EasyRdmaException;
import dev.hawser.interop.easyrdma.ReceiveSession;
import dev.hawser.interop.easyrdma.ReceivedRegion;
import dev.hawser.interop.easyrdma.SendRegion;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.interop.easyrdma.Session;
import dev.hawser.interop.easyrdma.SessionListener;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** {@code hawser cat --wire easyrdma}: standard input to a receiver, or a sender's messages to standard output. */
final class EasyRdmaCat {
    private enum Direction {
        SEND,
        RECEIVE
    }

    private final Supplier<Optional<Integer>> bufferSize;
    private final Supplier<Optional<Direction>> direction;
    private final Supplier<Long> buffers;

    EasyRdmaCat(Syntax syntax, Supplier<Optional<Integer>> bufferSize) {
        this.bufferSize = bufferSize;
        this.direction = syntax.optional(
                "--direction",
                "send|receive",
                text -> Parsers.choice(Direction.class, text),
                "easyrdma: what this end does. Required there.");
        this.buffers = syntax.option("--buffers", "N", "3", Parsers::count, "easyrdma: how many buffers, up to 1024.");
    }

    void run(Options options, String address, boolean listening, Report report)
            throws IOException, InterruptedException {
        boolean sending = direction
                        .get()
                        .orElseThrow(() ->
                                new UsageException("--wire easyrdma needs --direction send or --direction receive"))
                == Direction.SEND;
        int size = bufferSize.get().orElse(1 << 20);
        if (size < 1 || buffers.get() > 1024) {
            throw new UsageException("--buffer-size must be at least 1, and --buffers at most 1024");
        }
        try (Node node = Node.open(options)) {
            EasyRdma easy = UsageException.check(() -> EasyRdma.on(node));
            Duration timeout = options.get(Option.HANDSHAKE_TIMEOUT);
            try (Session session = listening
                            ? acceptOne(easy, address, sending)
                            : sending ? easy.connectSender(address, timeout) : easy.connectReceiver(address, timeout);
                    Progress _ = Progress.ofTraffic(!Terminal.ON_OUTPUT, session::count)) {
                report.transport(session.transport());
                session.configure(size, buffers.get().intValue());
                long startNs = System.nanoTime();
                switch (session) {
                    case SendSession sender -> send(sender, size);
                    case ReceiveSession receiver -> receive(receiver);
                }
                report.copied(session::count, startNs);
                report.carried(session::count);
            }
            Ledger.closeAndReport(node, report);
        }
    }

    private static Session acceptOne(EasyRdma easy, String address, boolean sending)
            throws EasyRdmaException, InterruptedException {
        try (SessionListener listener = easy.listen(address)) {
            Terminal.listening(listener.address());
            return sending ? listener.acceptSender(Parsers.LONGEST) : listener.acceptReceiver(Parsers.LONGEST);
        }
    }

    private static void send(SendSession session, int size) throws IOException, InterruptedException {
        CompletableFuture<Void> input = Futures.start("stdin", () -> sendInput(session, size));
        Futures.await(CompletableFuture.anyOf(input, session.ended()));
        if (!Futures.endsWithin(input, Cat.GRACE)) {
            throw new IOException(Futures.await(session.ended()).getMessage() + ", before standard input had ended");
        }
        Futures.await(input);
    }

    /** Input is read ahead of the credits, so that its end is found even if the receiver offers no further buffer. */
    private static void sendInput(SendSession session, int size) throws IOException, InterruptedException {
        ByteBuffer chunk = ByteBuffer.allocateDirect(size);
        while (StandardStreams.read(chunk.clear())) {
            for (chunk.flip(); chunk.hasRemaining(); ) {
                int length = Math.min(chunk.remaining(), session.nextReceiveSize(Parsers.LONGEST));
                try (SendRegion region = session.acquire(Parsers.LONGEST)) {
                    MemorySegment.copy(MemorySegment.ofBuffer(chunk), 0, region.segment(), 0, length);
                    region.queue(length);
                }
                chunk.position(chunk.position() + length);
            }
        }
        session.flush(Parsers.LONGEST);
    }

    private static void receive(ReceiveSession session) throws IOException, InterruptedException {
        while (true) {
            try (ReceivedRegion message = session.receive(Parsers.LONGEST)) {
                StandardStreams.write(message.segment().asByteBuffer());
            } catch (EasyRdmaException e) {
                if (e.reason() != EasyRdmaException.Reason.DISCONNECTED) {
                    throw e;
                }
                return;
            }
        }
    }
}
