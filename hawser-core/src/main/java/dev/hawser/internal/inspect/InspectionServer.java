package dev.hawser.internal.inspect;

import dev.hawser.internal.loop.ErrorLog;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.StandardProtocolFamily;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Answers operators, one at a time. It has a thread of its own, so that it answers when the loops are stuck. */
final class InspectionServer {
    private static final Duration IO_TIMEOUT = Duration.ofSeconds(10);
    private static final int MAX_REQUEST = 256;

    private final Ledgers ledgers;

    private final ServerSocketChannel listener;
    private final Thread thread = Thread.ofPlatform()
            .name("hawser-inspect")
            .daemon()
            .inheritInheritableThreadLocals(false)
            .unstarted(this::serve);
    private @Nullable Path socket;

    private InspectionServer(Ledgers ledgers) throws IOException {
        this.ledgers = ledgers;

        this.listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    }

    static InspectionServer start(Ledgers ledgers) throws IOException {
        SocketFolder folder = SocketFolder.ofThisProcess();
        folder.create();
        folder.sweep();
        InspectionServer server = new InspectionServer(ledgers);
        try {
            server.socket = folder.bind(server.listener);
            server.thread.start();
            return server;
        } catch (IOException | RuntimeException | Error e) {
            server.close();
            throw e;
        }
    }

    /** Stops accepting and removes the socket file. An answer that is under way is still finished. */
    void close() throws IOException {
        try (listener) {
            if (socket != null) {
                Files.deleteIfExists(socket);
            }
        }
    }

    void awaitEnd() throws InterruptedException {
        thread.join(Duration.ofSeconds(1));
    }

    private void serve() {
        while (listener.isOpen()) {
            try (SocketChannel operator = listener.accept()) {
                List<List<String>> answer = answer(new Exchange(operator, IO_TIMEOUT).read(MAX_REQUEST));
                new Exchange(operator, IO_TIMEOUT).write(answer);
            } catch (ClosedChannelException _) {
                return;
            } catch (IOException | RuntimeException | OutOfMemoryError e) {
                ErrorLog.LOG.log(Level.DEBUG, "an operator's request failed", e);
                LockSupport.parkNanos(100_000_000);
            }
        }
    }

    private List<List<String>> answer(List<List<String>> request) {
        List<String> words = request.isEmpty() ? List.of() : request.getFirst();
        if (words.equals(List.of(Exchange.RESOURCES))) {
            return java.util.stream.Stream.concat(
                            java.util.stream.Stream.of(List.of(Exchange.OK)),
                            ledgers.getResources().stream().map(Exchange::fields))
                    .toList();
        }
        try {
            boolean release = words.size() == 2 && words.getFirst().equals(Exchange.RELEASE);
            return List.of(
                    release
                            ? List.of(Exchange.OK, ledgers.release(words.getLast()))
                            : List.of(Exchange.REFUSED, "it does not know this request"));
        } catch (IllegalArgumentException | IllegalStateException e) {
            return List.of(List.of(Exchange.REFUSED, String.valueOf(e.getMessage())));
        }
    }
}
