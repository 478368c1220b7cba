package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.spi.eventloop.PlainSocket;
import java.util.function.Consumer;

/**
 * Finds out what a server is that has not answered a hello in time. Silence does not tell, since a Hawser server may only
 * be paused. So this shuts the socket's output: an ordinary server then hangs up, whereas a Hawser server first answers
 * the hello. Only a server that does neither by the deadline is judged by its silence.
 */
final class SilenceProbe implements PlainSocket.Events {
    enum Finding {
        HAWSER,
        ORDINARY,
        /** The probe was closed before it knew. */
        NONE
    }

    private final PlainSocket server;
    private final MagicReader magic;
    private Finding finding = Finding.NONE;

    SilenceProbe(PlainSocket server) {
        this.server = server;
        this.magic = new MagicReader(server);
    }

    /** {@code next} is told once the socket is closed. */
    void start(long timeoutNs, Consumer<Finding> next) {
        try {
            server.openAsProbe(this);
            server.after(timeoutNs, this::onDeadline);
            prompt();
        } catch (HawserException _) {
            // A new dial meets the same shortage, and reports it.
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
        conclude(Finding.ORDINARY);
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
