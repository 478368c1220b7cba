package dev.hawser.internal.connection;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A path as part of a connection: the control frames that wait for it, and when the peer was last heard on it. */
final class PathState implements Path.Events {
    static final long NEVER = -1;

    /** Each is an answer to something the peer sent, so only a peer that sends and never reads gets here. */
    private static final int MAX_WAITING = 64;

    private final ConnectionState connection;
    private final Routing routing;
    private final Loop loop;
    private final ArrayDeque<byte[]> waiting = new ArrayDeque<>(2);
    private @Nullable Path path;
    private boolean dataCame;
    private boolean pingDue;
    private boolean pongDue;
    private int pingToken;
    private int pongToken;
    private int answeredToken;

    /** The rail that set up this path; null for TCP. */
    final @Nullable PathConnector connector;

    /** Whether both ends have agreed to rely on it. */
    boolean up;

    long heardNs;

    /** When it was asked, if nothing has been heard on it since. */
    long pingedNs = NEVER;

    /** When the peer was first found alive elsewhere, since it was asked. */
    long aliveElsewhereNs = NEVER;

    PathState(ConnectionState connection, Routing routing, @Nullable PathConnector connector) {
        this.routing = routing;
        this.connection = connection;
        this.loop = connection.loop();
        this.connector = connector;
        this.heardNs = loop.nowNs();
    }

    Path path() {
        return Objects.requireNonNull(path);
    }

    /** Has the connection own the path. */
    <P extends Path> P adoptPath(P created) {
        path = connection.adopt(created);
        return created;
    }

    boolean isRdma() {
        return connector != null;
    }

    void send(Control control) {
        if (waiting.size() == MAX_WAITING) {
            onViolation(new Violation("it keeps asking without reading the answers"));
        } else {
            waiting.add(ControlCodec.encode(control));
            connection.controlDue();
        }
    }

    void ping() {
        var _ = stampData();
        pingToken++;
        pingDue = true;
        pingedNs = pingedNs == NEVER ? loop.nowNs() : pingedNs;
        connection.controlDue();
    }

    /** Pings, and returns the token by which {@link #hasAnswered} knows the answer to this ping or a later one. */
    int challenge() {
        ping();
        return pingToken;
    }

    boolean hasAnswered(int token) {
        return answeredToken - token >= 0;
    }

    boolean hasControl() {
        return pingDue || pongDue || !waiting.isEmpty();
    }

    /** Sends the waiting control frames, as far as the path takes them. */
    void sendControl() {
        Path to = path();
        while (!waiting.isEmpty() && to.sendControl(MemorySegment.ofArray(waiting.element()))) {
            waiting.remove();
        }
        pongDue = pongDue && !to.sendWords(Frames.lead(Frames.PONG, 0, 0, Frames.PING_LENGTH), pongToken, 0, 0, 0);
        pingDue = pingDue && !to.sendWords(Frames.lead(Frames.PING, 0, 0, Frames.PING_LENGTH), pingToken, 0, 0, 0);
    }

    /** Counts the data that has come since the last call as heard now, and returns whether any has. */
    boolean stampData() {
        boolean came = dataCame;
        if (came) {
            closeShortcut();
            dataCame = false;
            heard();
        }
        return came;
    }

    /** Data has just come on this path, and was admitted. Until the next tick more needs no check and no note. */
    void openShortcut(Streams streams) {
        if (dataCame && path instanceof RdmaPath rdma) {
            rdma.setShortcut(streams);
        }
    }

    void closeShortcut() {
        if (path instanceof RdmaPath rdma) {
            rdma.setShortcut(null);
        }
    }

    @Override
    public void onFrame(MemorySegment memory, long at, long lead) throws Violation {
        if (Frames.type(lead) != Frames.DATA) {
            onOtherFrame(memory, at, lead);
            return;
        }
        // Only the first data after each tick reads the clock.
        if (!dataCame) {
            dataCame = true;
            heard();
            connection.onTraffic();
        }
        connection.onData(this, memory, at, lead);
    }

    private void onOtherFrame(MemorySegment memory, long at, long lead) throws Violation {
        heard();
        switch (Frames.type(lead)) {
            case Frames.GRANT, Frames.ASK -> connection.onStatus(this, memory, at, lead);
            case Frames.PING -> {
                Frames.checkLength(lead, Frames.PING_LENGTH);
                pongToken = (int) Frames.word(memory, at, 1);
                pongDue = true;
                connection.controlDue();
            }
            case Frames.PONG -> {
                Frames.checkLength(lead, Frames.PING_LENGTH);
                answeredToken = (int) Frames.word(memory, at, 1);
                if (up && path().shrink()) {
                    ping();
                }
            }
            default -> connection.onControl(this, ControlCodec.decode(memory, at, Frames.length(lead)));
        }
    }

    private void heard() {
        heardNs = loop.nowNs();
        pingedNs = NEVER;
        aliveElsewhereNs = NEVER;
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
        if (connector != null) {
            connector.onPathDown(cause);
        } else {
            routing.onSocketDown(this, cause);
        }
    }
}
