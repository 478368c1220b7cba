package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.WorkStatus;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** RDMA-CM. One text serves iWARP and the rest; it says where they differ. */
public abstract class CmContract extends CmEndsContract {
    @BeforeEach
    final void listenFirst() throws FabricException {
        listenThroughCm();
    }

    @Test
    void aConnectCarriesItsTokenAndThenData() throws FabricException {
        CmId dialer = dial(listener.localAddress().getPort());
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
        int port = listener.localAddress().getPort();
        assertFails(() -> listenOn(port), Errno.EADDRINUSE);

        listener.close();

        assertThat(listenOn(port).localAddress().getPort()).isEqualTo(port);
    }

    @Test
    void onlyAnIwarpListenerTakesATcpPort() throws FabricException {
        int port = listen().localAddress().getPort();
        listener.close();

        if (iwarp) {
            assertFails(() -> listenOn(port), Errno.EADDRINUSE);
        } else {
            assertThat(listenOn(port).localAddress().getPort()).isEqualTo(port);
        }
    }

    @Test
    void aConnectToAPortWithNoListenerIsRefused() throws FabricException {
        int port = listener.localAddress().getPort();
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
        dial(listener.localAddress().getPort());

        next(far, CmEvent.Kind.CONNECT_REQUEST).id().reject(new byte[0]);

        // Soft-iWARP just closes the socket, where other iWARP devices may say that they refuse.
        assertThat(next(near, CmEvent.Kind.REJECTED).status())
                .isIn(iwarp ? List.of(-Errno.ECONNRESET, -Errno.ECONNREFUSED) : List.of(28));
    }

    @Test
    void closingAListenerRefusesTheRequestsThatWait() throws FabricException {
        dial(listener.localAddress().getPort());
        awaitReady(server, far, Poller.READABLE);

        listener.close();

        assertThat(next(near).kind()).isIn(CmEvent.Kind.REJECTED, CmEvent.Kind.CONNECT_ERROR);
        assertThat(far.nextEvent()).isNull();
    }

    @Test
    void closingAnIdDisconnectsThePeerAndOnIwarpFlushesItsQueuePair() throws FabricException {
        CmId dialer = dial(listener.localAddress().getPort());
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
}
