package dev.hawser.cli;

import dev.hawser.Counter;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** {@code hawser serve}: gives each connection a {@link Service}, until it is told to stop. */
final class Serve implements Command {
    private final Supplier<String> address;
    private final BooleanSupplier untilInputEnds;

    Serve(Syntax syntax) {
        address = syntax.required(
                "--listen",
                "HOST:PORT",
                Parsers::listenAddress,
                "Where to listen. :PORT is every interface; port 0 picks a free one.");
        untilInputEnds = syntax.flag("--until-eof", "Stop when standard input ends, as it does when a parent dies.");
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        LogLines.show(Level.WARNING);
        Options options = common.options();
        try (Node node = Node.open(options)) {
            Listener listener = node.listen(address.get());
            Service.serve(node, listener, options);
            // A signal is the usual way to stop a server. In a shutdown hook, only halt can set the exit status.
            Thread onSignal = new Thread(() -> {
                stop(node, report);
                Runtime.getRuntime().halt(Main.finish("hawser serve", report, common.json(), false));
            });
            Runtime.getRuntime().addShutdownHook(onSignal);
            Terminal.listening(listener.address());
            if (untilInputEnds.getAsBoolean()) {
                System.in.transferTo(OutputStream.nullOutputStream());
            }
            if (!untilInputEnds.getAsBoolean() || !withdraw(onSignal)) {
                new CountDownLatch(1).await();
            }
            stop(node, report);
        }
    }

    private static boolean withdraw(Thread hook) {
        try {
            return Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException _) {
            return false; // A signal came first, and the hook is running.
        }
    }

    private static void stop(Node node, Report report) {
        long connections = node.count(Counter.CONNECTIONS_OPENED);
        long errors = node.count(Counter.HANDSHAKE_ERRORS);
        long fallbacks = node.count(Counter.FALLBACKS);
        report.key("connections", connections).key("handshake_errors", errors).key("fallbacks", fallbacks);
        report.line(
                "connections",
                connections + " served, " + fallbacks + " fell back to TCP, " + errors + " failed to open");
        Ledger.closeAndReport(node, report);
    }
}
