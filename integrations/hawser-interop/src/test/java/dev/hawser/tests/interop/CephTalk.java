package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.ceph.CephStream;
import dev.hawser.tests.support.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** The client writes, and closes once it has read the server's echo. */
final class CephTalk implements Talk {
    private static final byte[] DATA = Noise.bytes(20_000, 1);
    private static final Duration WAIT = Duration.ofSeconds(30);

    private final End dialer;
    private final End acceptor;
    private CephListener listener;

    private static final class End {
        final ByteBuffer heard = ByteBuffer.allocate(DATA.length + 1);
        CompletableFuture<CephStream> opening;
        CompletableFuture<Void> closed;
        int written;
        boolean cleanEnd;

        boolean isOpen() {
            return opening.state() == Future.State.SUCCESS;
        }
    }

    CephTalk(Stage stage) {
        dialer = new End();
        acceptor = new End();
        try {
            listener =
                    CephMessenger.on(stage.server.node()).withBufferSize(4096).listen(Stage.SERVER);
            acceptor.opening = listener.acceptAsync(WAIT);
        } catch (HawserException e) {
            acceptor.opening = CompletableFuture.failedFuture(e);
        }
        dialer.opening =
                CephMessenger.on(stage.client.node()).withBufferSize(4096).connectAsync(Stage.SERVER);
    }

    @Override
    public void step(boolean client) {
        End end = client ? dialer : acceptor;
        if (!client && listener != null && end.opening.isDone()) {
            var _ = listener.closeAsync();
            listener = null;
        }
        if (!end.isOpen() || end.closed != null) {
            return;
        }
        CephStream stream = end.opening.resultNow();
        try {
            end.cleanEnd = stream.read(end.heard, Duration.ZERO) < 0;
            if (end.cleanEnd || (client && end.heard.position() == DATA.length)) {
                end.closed = stream.closeAsync();
            } else if (end.written < (client ? DATA.length : end.heard.position())) {
                end.written += stream.write(
                        ByteBuffer.wrap(DATA, end.written, (client ? DATA.length : end.heard.position()) - end.written),
                        Duration.ZERO);
            }
        } catch (IOException e) {
            assertThat(e).isInstanceOf(HawserException.class);
            end.closed = stream.closeAsync();
        }
    }

    @Override
    public void quit(boolean client, boolean abort) {
        End end = client ? dialer : acceptor;
        if (!end.opening.cancel(false) && end.isOpen() && end.closed == null) {
            if (abort) {
                end.opening.resultNow().abort();
            }
            end.closed = end.opening.resultNow().closeAsync();
        }
        step(client);
    }

    @Override
    public CompletableFuture<?> dialling() {
        return dialer.opening;
    }

    @Override
    public boolean isOver(boolean client) {
        End end = client ? dialer : acceptor;
        return end.opening.isDone()
                && (client || listener == null)
                && (!end.isOpen() || (end.closed != null && end.closed.isDone()));
    }

    @Override
    public boolean verify() {
        for (End end : List.of(dialer, acceptor)) {
            assertThat(Arrays.equals(end.heard.array(), 0, end.heard.position(), DATA, 0, end.heard.position()))
                    .isTrue();
            if (end.cleanEnd) {
                assertThat(end.heard.position())
                        .as("bytes before a clean end")
                        .isEqualTo((end == dialer ? acceptor : dialer).written);
            }
        }
        return dialer.heard.position() == DATA.length
                && acceptor.cleanEnd
                && dialer.closed.state() == Future.State.SUCCESS;
    }
}
