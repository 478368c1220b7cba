package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.DirectSetup;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A stream's TCP socket: three records, and silence from then on.
 *
 * <pre>{@code
 *  client                          server
 *  record, no peer's number  --->  creates and connects its queue pair
 *  connects                  <---  record
 *  record                    --->  may send
 * }</pre>
 */
final class RecordExchange extends Owner {
    private enum Step {
        FIRST_RECORD,
        CONNECTING,
        LAST_RECORD,
        DONE
    }

    private final CephLink link;
    private final LoopResources resources;
    private final HandleOwner<StreamSocket> socket;
    private final boolean client;
    private @Nullable Chunk scratch;
    private @Nullable QueuePair queuePair;
    private int peerNumber;
    private Step step = Step.FIRST_RECORD;

    RecordExchange(CephLink link, LoopResources resources, HandleOwner<StreamSocket> socket, boolean client) {
        super(link.loop(), "ceph-handshake");
        this.link = link;
        this.resources = resources;
        this.socket = socket;
        this.client = client;
    }

    void start() {
        attempt(() -> {
            scratch = resources.pool().take(Pool.SMALL);
            socket.handle().keepAlive();
            socket.watch(Poller.READABLE, _ -> link.guarded(() -> attempt(this::read)));
            if (client) {
                queuePair = link.openQueuePair();
                send();
            }
        });
    }

    @Override
    protected void release() {
        if (scratch != null) {
            scratch.release();
            scratch = null;
        }
    }

    @Override
    protected String state() {
        return step.name().toLowerCase(Locale.ROOT);
    }

    private interface Action {
        void run() throws FabricException, RdmaUnavailableException, Violation;
    }

    private void attempt(Action action) {
        try {
            action.run();
        } catch (FabricException e) {
            link.end(Failures.opening("the handshake with " + link.peer() + " failed", e));
        } catch (RdmaUnavailableException e) {
            String message = "Ceph's wire to " + link.peer() + " needs RDMA, but " + e.reason();
            link.end(
                    e.isShortage()
                            ? new HawserException.Limit(message, null)
                            : new HawserException.RdmaUnavailable(message, null));
        } catch (Violation e) {
            link.end(new HawserException.Protocol(link.peer() + " broke Ceph's protocol: " + e.getMessage(), null));
        }
    }

    private void read() throws FabricException, RdmaUnavailableException, Violation {
        MemorySegment memory = Objects.requireNonNull(scratch).memory();
        int count;
        String ending = "its TCP socket was closed without notice";
        try {
            count = socket.handle().read(memory, 0, HandshakeRecord.BYTES + 1);
        } catch (FabricException e) {
            count = -1;
            ending = "its TCP socket failed: " + e.getMessage();
        }
        if (count < 0 || link.hasEnded()) {
            socket.unwatch();
            link.onSocketEnded(ending);
        } else if (count > 0) {
            loop().socketsBusy();
            onRecord(HandshakeRecord.parse(memory.asSlice(0, count).toArray(ValueLayout.JAVA_BYTE)));
        }
    }

    private void onRecord(HandshakeRecord heard) throws FabricException, RdmaUnavailableException, Violation {
        int expected = queuePair == null ? 0 : queuePair.endpoint().number();
        if (step == Step.CONNECTING
                || step == Step.DONE
                || heard.peerNumber() != expected
                || (step == Step.LAST_RECORD && heard.number() != peerNumber)) {
            throw new Violation("it sent a handshake record out of turn, or for another queue pair");
        }
        if (step == Step.LAST_RECORD) {
            finish();
            return;
        }
        step = Step.CONNECTING;
        peerNumber = heard.number();
        queuePair = queuePair == null ? link.openQueuePair() : queuePair;
        new DirectSetup(Optional.of(Gid.of(socket.handle().remoteAddress().getAddress())))
                .connect(
                        queuePair,
                        heard.toEndpoint(queuePair.endpoint().infiniband()),
                        () -> link.guarded(() -> attempt(this::onConnected)));
    }

    private void onConnected() throws FabricException {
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

    /** A socket that has carried at most one record always has room for another. */
    private void send() throws FabricException {
        MemorySegment memory = Objects.requireNonNull(scratch).memory();
        memory.copyFrom(MemorySegment.ofArray(
                HandshakeRecord.of(Objects.requireNonNull(queuePair).endpoint(), peerNumber)
                        .toBytes()));
        if (socket.handle().write(memory, 0, HandshakeRecord.BYTES) != HandshakeRecord.BYTES) {
            throw new FabricException("send", Errno.EAGAIN, "the socket did not take a whole record");
        }
    }
}
