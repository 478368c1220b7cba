package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.spi.verbs.SetupSocket;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.net.ProtocolException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Ceph's handshake on a stream's TCP socket. Three records are exchanged, and the socket carries nothing after them.
 *
 * <pre>{@code
 *  client                          server
 *  record, no peer's number  --->  creates and connects its queue pair
 *  connects                  <---  record
 *  record                    --->  may send
 * }</pre>
 */
final class RecordExchange implements SetupSocket.Events {
    private enum Step {
        FIRST_RECORD,
        CONNECTING,
        LAST_RECORD,
        DONE
    }

    private interface Action {
        void run() throws WireException, HawserException, ProtocolException;
    }

    private final CephLink link;
    private final SetupSocket socket;
    private final boolean client;
    private @Nullable WireQueuePair queuePair;
    private int peerNumber;
    private Step step = Step.FIRST_RECORD;

    RecordExchange(CephLink link, boolean client) {
        this.link = link;
        this.socket = link.socket;
        this.client = client;
    }

    void start() {
        attempt(() -> {
            // Read one byte more than a record, to detect a peer that sends too much.
            socket.startReading(link, HandshakeRecord.BYTES + 1, this);
            if (client) {
                queuePair = link.openQueuePair();
                send();
            }
        });
    }

    @Override
    public void onBytes(byte[] bytes) {
        attempt(link.hasEnded() ? socket::stopReading : () -> onRecord(HandshakeRecord.parse(bytes)));
    }

    @Override
    public void onEnded(String how) {
        attempt(() -> {
            socket.stopReading();
            link.onSocketEnded(how);
        });
    }

    private void attempt(Action action) {
        try {
            action.run();
        } catch (WireException e) {
            link.end(e.whileOpening("the handshake with " + link.peer() + " failed"));
        } catch (HawserException e) {
            String message = "Ceph's wire to " + link.peer() + " needs RDMA, but " + e.getMessage();
            link.end(
                    e instanceof HawserException.Limit
                            ? new HawserException.Limit(message, null)
                            : new HawserException.RdmaUnavailable(message, null));
        } catch (ProtocolException e) {
            link.end(new HawserException.Protocol(link.peer() + " broke Ceph's protocol: " + e.getMessage(), null));
        }
    }

    private void onRecord(HandshakeRecord received) throws WireException, HawserException, ProtocolException {
        int expected = queuePair == null ? 0 : queuePair.address().number();
        if (step == Step.CONNECTING
                || step == Step.DONE
                || received.peerNumber() != expected
                || (step == Step.LAST_RECORD && received.address().number() != peerNumber)) {
            throw new ProtocolException("it sent a handshake record out of turn, or for another queue pair");
        }
        if (step == Step.LAST_RECORD) {
            finish();
            return;
        }
        step = Step.CONNECTING;
        peerNumber = received.address().number();
        queuePair = queuePair == null ? link.openQueuePair() : queuePair;
        queuePair.connect(
                received.address(),
                HandshakeRecord.MTU,
                socket.remoteAddress().getAddress(),
                () -> link.guarded(() -> attempt(this::onConnected)));
    }

    private void onConnected() throws WireException {
        send();
        step = Step.LAST_RECORD;
        if (client) {
            finish();
        }
    }

    private void finish() {
        step = Step.DONE;
        link.open();
    }

    /** Writes this end's record. The socket has carried at most one earlier record, so its buffer always has room. */
    private void send() throws WireException {
        socket.write(new HandshakeRecord(Objects.requireNonNull(queuePair).address(), peerNumber).toBytes());
    }
}
