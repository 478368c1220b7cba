package dev.hawser.internal.connection;

import dev.hawser.Transport;
import dev.hawser.internal.path.MessageBuffer;
import dev.hawser.internal.path.PolledPath;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Receives one path's frames, checks that the connection's phase allows each, and dispatches it. */
final class IncomingFrames implements PolledPath.Events, TcpPath.Events {
    private final ConnectionState connection;
    private final Streams streams;
    private final PathPolicy policy;
    private final Liveness liveness;
    private final PathState via;

    /** Null unless the path is a queue pair. */
    private final @Nullable PathConnector connector;

    IncomingFrames(
            ConnectionState connection,
            PathPolicy policy,
            Liveness liveness,
            PathState via,
            @Nullable PathConnector connector) {
        this.connection = connection;
        this.streams = connection.streams();
        this.policy = policy;
        this.liveness = liveness;
        this.via = via;
        this.connector = connector;
    }

    @Override
    public void onFrame(MemorySegment memory, long at, long lead) throws Violation {
        // Heartbeats alone must not have the loop make a system call in every turn.
        if (via.transport() == Transport.Kind.TCP
                && Frames.type(lead) != Frames.PING
                && Frames.type(lead) != Frames.PONG) {
            connection.loop().socketsBusy();
        }
        if (Frames.type(lead) == Frames.DATA) {
            onData(memory, at, lead);
            return;
        }
        via.heard();
        switch (Frames.type(lead)) {
            case Frames.GRANT, Frames.ASK, Frames.ANNOUNCE, Frames.CANCEL -> onFlowControl(memory, at, lead);
            case Frames.PING -> via.onPing(token(memory, at, lead));
            case Frames.PONG -> via.onPong(token(memory, at, lead));
            default -> onControl(ControlCodec.decode(memory, at, Frames.length(lead)));
        }
    }

    @Override
    public void onSpan(long lead, long ack) throws Violation {
        if (admitsData(lead)) {
            connection
                    .counters()
                    .addFrameReceived(Transport.Kind.TCP, Frames.DATA_HEADER + (Frames.hasAck(lead) ? Long.BYTES : 0));
            if (Frames.hasAck(lead)) {
                streams.onAck(lead, ack);
            }
        }
    }

    @Override
    public void onSpanBytes(long lead, long position, MemorySegment memory, long at) throws Violation {
        connection.loop().socketsBusy();
        if (admitsData(lead)) {
            streams.onSpanBytes(lead, position, memory, at);
        }
    }

    @Override
    public boolean carriesData() {
        return connection.phase().carriesData();
    }

    @Override
    public @Nullable MessageBuffer bufferAt(int log, long position) {
        return streams.bufferAt(log, position);
    }

    @Override
    public void onFlushNeeded() {
        connection.flushSoon();
    }

    @Override
    public void onViolation(Violation violation) {
        connection.onViolation(violation);
    }

    @Override
    public void onCrash(Throwable error) {
        connection.crash(error);
    }

    @Override
    public void onDown(String cause) {
        via.reportDown(cause);
    }

    @Override
    public boolean admitsData(long lead) throws Violation {
        if (via.onData()) {
            liveness.active();
        }
        boolean admitted = admitStreamFrame(lead);
        if (admitted && connection.phase() == ConnectionPhase.OPEN) {
            via.openShortcut();
        }
        return admitted;
    }

    private void onData(MemorySegment frame, long at, long lead) throws Violation {
        if (admitsData(lead)) {
            connection.counters().addFrameReceived(via.transport(), Frames.length(lead));
            streams.onData(frame, at, lead);
        }
    }

    private void onFlowControl(MemorySegment frame, long at, long lead) throws Violation {
        if (!admitStreamFrame(lead)) {
            return;
        }
        if (Frames.type(lead) == Frames.GRANT) {
            streams.onGrant(frame, at, lead);
        } else if (Frames.type(lead) == Frames.ASK) {
            streams.onAsk(frame, at, lead);
        } else if (Frames.type(lead) == Frames.CANCEL) {
            streams.onCancel(frame, at, lead);
        } else if (connector != null) {
            streams.onAnnounce(frame, at, lead);
        } else {
            throw new Violation("it announced a message on a path that is no queue pair");
        }
        liveness.activeIfBusy();
    }

    private void onControl(Control control) throws Violation {
        if (connection.phase() == ConnectionPhase.ENDED) {
            return;
        }
        switch (control) {
            case Control.AboutPath about -> policy.onControl(via, about);
            case Control.Close close -> {
                if (connector != null || close.cause() == Control.Cause.DONE) {
                    notePeerIsOpen();
                }
                connection.onClose(via, close);
            }
            case Control.AboutShm about -> policy.onControl(about);
            case Control.Ready _ -> policy.onReady(via);
            case Control.Hello _, Control.Proof _ -> throw new Violation("it said hello twice");
        }
    }

    /** Returns false if a stream's frame is to be dropped, because the connection is ending. */
    private boolean admitStreamFrame(long lead) throws Violation {
        if ((!via.up || connection.phase() != ConnectionPhase.OPEN) && !admitBeforeOrAfterOpen()) {
            return false;
        }
        if (Frames.streamOf(Frames.log(lead)) == Service.STREAM) {
            var _ = connection.remote().makeOnce();
        }
        return true;
    }

    private boolean admitBeforeOrAfterOpen() throws Violation {
        if (connection.phase() != ConnectionPhase.ENDED) {
            notePeerIsOpen();
        }
        ConnectionPhase phase = connection.phase();
        if (phase == ConnectionPhase.UPGRADING || (phase.carriesData() && !via.up)) {
            throw new Violation("it sent data before the transport was agreed");
        }
        if (phase == ConnectionPhase.DRAINING) {
            // The frame may confirm the last bytes, and the flush then finishes the drain.
            connection.flushSoon();
        }
        return phase.carriesData();
    }

    /**
     * Called for a frame that only an open connection sends. Such a frame can overtake the control frame that completes
     * the upgrade, so it may complete the upgrade in its place.
     */
    private void notePeerIsOpen() {
        if (connector != null) {
            connector.onTraffic();
        } else {
            policy.onSocketTraffic();
        }
    }

    private static int token(MemorySegment frame, long at, long lead) throws Violation {
        Frames.checkLength(lead, Frames.PING_LENGTH);
        return (int) Frames.word(frame, at, 1);
    }
}
