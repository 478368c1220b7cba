package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.EasyRdmaException;
import dev.hawser.interop.easyrdma.ReceiveSession;
import dev.hawser.interop.easyrdma.ReceivedRegion;
import dev.hawser.interop.easyrdma.SendRegion;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.interop.easyrdma.Session;
import dev.hawser.interop.easyrdma.SessionListener;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** The sender queues some messages, and closes once they are confirmed. The receiver reads until the disconnect. */
final class EasyTalk implements Talk {
    private static final int MESSAGES = 5;
    private static final int SIZE = 3000;
    private static final Duration WAIT = Duration.ofSeconds(30);

    private final End dialer = new End();
    private final End acceptor = new End();
    private final CompletableFuture<SessionListener> listener;
    private final boolean clientSends;
    private final List<Boolean> outcomes = new ArrayList<>();
    private int queued;
    private int received;
    private boolean readToTheDisconnect;

    private static final class End {
        CompletableFuture<? extends Session> opening;
        CompletableFuture<Void> configured;
        CompletableFuture<Void> closed;
    }

    EasyTalk(Stage stage, boolean clientSends) {
        this.clientSends = clientSends;
        listener = EasyRdma.on(stage.server.node()).listenAsync(Stage.SERVER);
        stage.sim.runUntil(listener::isDone, WAIT);
        acceptor.opening = listener.isCompletedExceptionally()
                ? CompletableFuture.failedFuture(listener.exceptionNow())
                : clientSends
                        ? listener.resultNow().acceptReceiverAsync(WAIT)
                        : listener.resultNow().acceptSenderAsync(WAIT);
        var _ = acceptor.opening.whenComplete((_, _) -> {
            if (!listener.isCompletedExceptionally()) {
                var _ = listener.resultNow().closeAsync();
            }
        });
        EasyRdma easy = EasyRdma.on(stage.client.node());
        dialer.opening = clientSends
                ? easy.connectSenderAsync(Stage.SERVER, WAIT)
                : easy.connectReceiverAsync(Stage.SERVER, WAIT);
    }

    @Override
    public void step(boolean client) {
        End end = client ? dialer : acceptor;
        if (end.opening.state() != Future.State.SUCCESS || end.closed != null) {
            return;
        }
        Session session = end.opening.resultNow();
        end.configured = end.configured != null ? end.configured : session.configureAsync(SIZE, 2);
        try {
            if (end.configured.isCompletedExceptionally() || (end.configured.isDone() && work(session))) {
                end.closed = session.closeAsync();
            }
        } catch (EasyRdmaException e) {
            if (e.reason() != EasyRdmaException.Reason.TIMEOUT) {
                readToTheDisconnect |=
                        session instanceof ReceiveSession && e.reason() == EasyRdmaException.Reason.DISCONNECTED;
                end.closed = session.closeAsync();
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns whether it is done. */
    private boolean work(Session session) throws EasyRdmaException, InterruptedException {
        if (session instanceof ReceiveSession receiver) {
            try (ReceivedRegion message = receiver.receive(Duration.ZERO)) {
                assertThat(message.segment().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(message(received++));
            }
        } else if (queued < MESSAGES) {
            try (SendRegion region = ((SendSession) session).acquire(Duration.ZERO)) {
                int number = queued;
                region.segment().copyFrom(MemorySegment.ofArray(message(number)));
                region.queue(message(number).length, (failure, _) -> {
                    assertThat(outcomes).hasSize(number);
                    outcomes.add(failure == null);
                });
                queued++;
            }
        }
        return session instanceof SendSession && outcomes.size() == MESSAGES;
    }

    private static byte[] message(int number) {
        return Noise.bytes(SIZE * number / (MESSAGES - 1), number);
    }

    @Override
    public void quit(boolean client, boolean abort) {
        End end = client ? dialer : acceptor;
        if (!end.opening.cancel(false) && !end.opening.isCompletedExceptionally() && end.closed == null) {
            if (abort) {
                end.opening.resultNow().abort();
            }
            end.closed = end.opening.resultNow().closeAsync();
        }
    }

    @Override
    public CompletableFuture<?> dialling() {
        return dialer.opening;
    }

    @Override
    public boolean isOver(boolean client) {
        End end = client ? dialer : acceptor;
        return end.opening.isCompletedExceptionally() || (end.closed != null && end.closed.isDone());
    }

    @Override
    public boolean verify() {
        if (isOver(clientSends)) {
            assertThat(outcomes).as("one outcome each").hasSize(queued);
        }
        assertThat(outcomes).as("no success after a failure").isSortedAccordingTo(Comparator.reverseOrder());
        if (readToTheDisconnect) {
            assertThat(received)
                    .as("what was confirmed has arrived")
                    .isGreaterThanOrEqualTo(Collections.frequency(outcomes, true));
        }
        return received == MESSAGES && readToTheDisconnect && !outcomes.contains(false);
    }
}
