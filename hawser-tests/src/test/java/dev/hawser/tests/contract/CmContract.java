package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.WorkStatus;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** RDMA-CM. One text serves iWARP and the rest; it says where they differ. */
public abstract class CmContract extends VerbsContract {
    private static final long TOKEN = 0x8877_6655_4433_2211L;
    private static final CmTuning TUNING = new CmTuning(0, 64, 1024, 12, 17, 6, 0, OneSided.NONE);

    private final List<CmId> ids = new ArrayList<>();
    private CmChannel near;
    private CmChannel far;
    private CmId listener;
    private boolean iwarp;

    private interface Blocking {
        void run() throws FabricException;
    }

    @BeforeEach
    final void listenThroughCm() throws FabricException {
        iwarp = sender.context.info().iwarp();
        near = own(client.verbs().openCmChannel());
        far = own(server.verbs().openCmChannel());
        listener = listenOn(0);
        sender.pair.modify(sender.init());
        receiver.pair.modify(receiver.init());
    }

    @AfterEach
    final void closeIds() throws FabricException {
        for (CmId id : ids.reversed()) {
            offloaded(id::close);
        }
    }

    @Test
    void aConnectCarriesItsTokenAndThenData() throws FabricException {
        CmId dialer = dial(listener.localPort());
        awaitReady(server, far, Poller.READABLE);
        CmEvent request = next(far, CmEvent.Kind.CONNECT_REQUEST);

        assertThat(request.token()).isEqualTo(TOKEN);
        assertThat(request.listener()).isSameAs(listener);
        assertThat(request.id().deviceName()).isEqualTo(bed.server().device().get());
        assertThat(dialer.deviceName()).isEqualTo(bed.client().device().get());
        complete(dialer, request.id());
        assertOneMessageCrosses(5000);
        assertThat(far.nextEvent()).isNull();
    }

    @Test
    void aPortIsTakenExactlyWhileItsIdListens() throws FabricException {
        int port = listener.localPort();
        assertFails(() -> listenOn(port), Errno.EADDRINUSE);

        listener.close();

        assertThat(listenOn(port).localPort()).isEqualTo(port);
    }

    @Test
    void onlyAnIwarpListenerTakesATcpPort() throws FabricException {
        int port = listen().localAddress().getPort();
        listener.close();

        if (iwarp) {
            assertFails(() -> listenOn(port), Errno.EADDRINUSE);
        } else {
            assertThat(listenOn(port).localPort()).isEqualTo(port);
        }
    }

    @Test
    void aConnectToAPortWithNoListenerIsRefused() throws FabricException {
        int port = listener.localPort();
        listener.close();

        if (iwarp) {
            assertFails(() -> dial(port), Errno.ECONNREFUSED);
        } else {
            dial(port);
            assertThat(next(near, CmEvent.Kind.REJECTED).status()).isEqualTo(8);
        }
    }

    @Test
    void aRejectReachesTheConnectingSide() throws FabricException {
        dial(listener.localPort());

        next(far, CmEvent.Kind.CONNECT_REQUEST).id().reject();

        // Soft-iWARP just closes the socket, where other iWARP devices may say that they refuse.
        assertThat(next(near, CmEvent.Kind.REJECTED).status())
                .isIn(iwarp ? List.of(-Errno.ECONNRESET, -Errno.ECONNREFUSED) : List.of(28));
    }

    @Test
    void closingAListenerRefusesTheRequestsThatWait() throws FabricException {
        dial(listener.localPort());
        awaitReady(server, far, Poller.READABLE);

        listener.close();

        assertThat(next(near).kind()).isIn(CmEvent.Kind.REJECTED, CmEvent.Kind.CONNECT_ERROR);
        assertThat(far.nextEvent()).isNull();
    }

    @Test
    void closingAnIdDisconnectsThePeerAndOnIwarpFlushesItsQueuePair() throws FabricException {
        CmId dialer = dial(listener.localPort());
        complete(dialer, next(far, CmEvent.Kind.CONNECT_REQUEST).id());
        assertOneMessageCrosses(100);
        receiver.receive(7, 0, 100);

        dialer.close();

        next(far, CmEvent.Kind.DISCONNECTED);
        if (iwarp) {
            assertThat(receiver.completion().status()).isEqualTo(WorkStatus.FLUSHED);
        } else {
            settle();
            assertThat(receiver.queue.poll()).isZero();
        }
    }

    @Test
    void aCallOutOfTurnFails() throws FabricException {
        CmId id = near.createId(0);
        ids.add(id);
        bed.expectMisuse();

        assertThat(id.deviceName()).isEmpty();
        assertFails(() -> id.resolveRoute(1000), Errno.EINVAL);
    }

    private CmId listenOn(int port) throws FabricException {
        ids.add(far.listen(new InetSocketAddress(bed.server().address(), port), 16, 0));
        return ids.getLast();
    }

    private CmId dial(int port) throws FabricException {
        CmId id = near.createId(0);
        ids.add(id);
        id.resolveAddress(
                bed.client().address(), new InetSocketAddress(bed.server().address(), port), 10_000);
        assertThat(next(near, CmEvent.Kind.ADDR_RESOLVED).id()).isSameAs(id);
        id.resolveRoute(10_000);
        next(near, CmEvent.Kind.ROUTE_RESOLVED);
        offloaded(() -> id.connect(sender.pair.number(), TOKEN, OneSided.NONE));
        return id;
    }

    private void complete(CmId dialer, CmId request) throws FabricException {
        request.ready(receiver.pair, TUNING);
        request.accept(receiver.pair.number(), OneSided.NONE);
        next(near, iwarp ? CmEvent.Kind.ESTABLISHED : CmEvent.Kind.CONNECT_RESPONSE);
        if (!iwarp) {
            dialer.ready(sender.pair, TUNING);
            dialer.establish();
        }
        assertThat(next(far, CmEvent.Kind.ESTABLISHED).id()).isSameAs(request);
    }

    private CmEvent next(CmChannel channel, CmEvent.Kind expected) throws FabricException {
        CmEvent event = next(channel);
        assertThat(event.kind()).as("%s", event).isEqualTo(expected);
        return event;
    }

    private CmEvent next(CmChannel channel) throws FabricException {
        CmEvent[] event = {null};
        await("an event of RDMA-CM", () -> (event[0] = channel.nextEvent()) != null);
        if (event[0].listener() != null) {
            ids.add(event[0].id());
        }
        return event[0];
    }

    private void offloaded(Blocking call) throws FabricException {
        CompletableFuture<FabricException> done = new CompletableFuture<>();
        client.offload(() -> {
            try {
                call.run();
                done.complete(null);
            } catch (FabricException e) {
                done.complete(e);
            }
        });
        await("a call that may block", done::isDone);
        if (done.resultNow() != null) {
            throw done.resultNow();
        }
    }
}
