package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.spi.eventloop.PlainSocket;
import java.util.function.Consumer;

/**
 * Finds out whether a server that has not answered a hello in time speaks Hawser. Silence proves nothing, since a
 * Hawser server may only be paused. So the probe shuts down the socket's output: an ordinary server then hangs up,
 * whereas a Hawser server first answers the hello.
 */
final class SilenceProbe implements PlainSocket.Events {
    enum Finding {
        HAWSER,
        ORDINARY,
        /** The server did neither by the deadline. */
        SILENT,
        /** The socket was closed before the probe had a result. */
        NONE
    }

    private final PlainSocket server;
    private final MagicReader magic;
    private Finding finding = Finding.NONE;

    SilenceProbe(PlainSocket server) {
        this.server = server;
        this.magic = new MagicReader(server);
    }

    /** Starts the probe. {@code next} receives the finding once the socket is closed. */
    void start(long timeoutNs, Consumer<Finding> next) {
        try {
            server.openAsProbe(this);
            server.after(timeoutNs, this::onDeadline);
            prompt();
        } catch (HawserException _) {
            // The probe could not start, for lack of resources. This finding causes a new dial, which meets the same
            // shortage and reports it.
            finding = Finding.HAWSER;
        }
        server.whenClosed(() -> next.accept(finding));
    }

    @Override
    public void onReady(boolean readable, boolean writable, boolean hungUp) {
        read();
    }

    @Override
    public void onFailure(HawserException error) {
        conclude(Finding.NONE);
    }

    private void prompt() {
        try {
            // A server that has begun to answer needs no prompt.
            if (magic.bytes().length == 0) {
                server.shutdownOutput();
            }
        } catch (HawserException _) {
            // The server has hung up, which the next read shows.
        }
    }

    private void onDeadline() {
        read();
        conclude(Finding.SILENT);
    }

    private void read() {
        try {
            if (!magic.read() || !magic.isPossible()) {
                conclude(Finding.ORDINARY);
            } else if (magic.isWhole()) {
                conclude(Finding.HAWSER);
            }
        } catch (HawserException _) {
            conclude(Finding.ORDINARY);
        }
    }

    private void conclude(Finding found) {
        if (server.isOpen()) {
            finding = found;
            server.close();
        }
    }
}
