package dev.hawser.internal.connection;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A path as part of a connection: the control frames that wait for it, and when the peer was last heard on it. */
final class Carrier implements Path.Events {
    static final long NEVER = -1;

    /** Each is an answer to something the peer sent, so only a peer that sends and never reads gets here. */
    private static final int MAX_WAITING = 64;

    private final Link link;
    private final Routing routing;
    private final Loop loop;
    private final ArrayDeque<byte[]> waiting = new ArrayDeque<>(2);
    private @Nullable Path path;
    private boolean pingDue;
    private boolean pongDue;
    private int pingToken;
    private int pongToken;
    private int answeredToken;

    /** The rail that set up this path; null for TCP. */
    final @Nullable Rail rail;

    /** Whether both ends have agreed to rely on it. */
    boolean up;

    long heardNs;

    /** When it was asked, if nothing has been heard on it since. */
    long askedNs = NEVER;

    /** When the peer was first found alive elsewhere, since it was asked. */
    long witnessedNs = NEVER;

    Carrier(Link link, Routing routing, @Nullable Rail rail) {
        this.routing = routing;
        this.link = link;
        this.loop = link.loop();
        this.rail = rail;
        this.heardNs = loop.nowNs();
    }

    Path path() {
        return Objects.requireNonNull(path);
    }

    /** Has the connection own the path. */
    <P extends Path> P carry(P created) {
        path = link.adopt(created);
        return created;
    }

    boolean isRdma() {
        return rail != null;
    }

    void send(Control control) {
        if (waiting.size() == MAX_WAITING) {
            onViolation(new Violation("it keeps asking without reading the answers"));
        } else {
            waiting.add(ControlCodec.encode(control));
            link.flushSoon();
        }
    }

    void ping() {
        pingToken++;
        pingDue = true;
        askedNs = askedNs == NEVER ? loop.nowNs() : askedNs;
        link.flushSoon();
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
    void sendControl(MemorySegment scratch) {
        Path to = path();
        while (!waiting.isEmpty() && to.ready()) {
            byte[] frame = waiting.remove();
            to.sendCopy(MemorySegment.ofArray(frame), frame.length);
        }
        if (pongDue && to.ready()) {
            pongDue = false;
            sendToken(scratch, Frames.PONG, pongToken);
        }
        if (pingDue && to.ready()) {
            pingDue = false;
            sendToken(scratch, Frames.PING, pingToken);
        }
    }

    @Override
    public void onFrame(MemorySegment memory, long at, long lead) throws Violation {
        heardNs = loop.nowNs();
        askedNs = NEVER;
        witnessedNs = NEVER;
        int type = Frames.type(lead);
        int length = Frames.length(lead);
        switch (type) {
            case Frames.DATA, Frames.ACK -> {
                checkLength(type, length, Frames.STREAM_HEADER);
                link.onStreamFrame(this, memory, at, lead);
            }
            case Frames.PING -> {
                checkLength(type, length, Frames.PING_LENGTH);
                pongToken = Frames.sequence(memory, at);
                pongDue = true;
                link.flushSoon();
            }
            case Frames.PONG -> {
                checkLength(type, length, Frames.PING_LENGTH);
                answeredToken = Frames.sequence(memory, at);
                if (up && path().shrink()) {
                    ping();
                }
            }
            default -> link.onControl(this, ControlCodec.decode(memory, at, length));
        }
    }

    @Override
    public void onFlushNeeded() {
        link.flushSoon();
    }

    @Override
    public void onViolation(Violation violation) {
        link.onViolation(violation);
    }

    @Override
    public void onCrash(Throwable error) {
        link.crash(error);
    }

    @Override
    public void onDown(String cause) {
        if (rail != null) {
            rail.onPathDown(cause);
        } else {
            routing.onSocketDown(this, cause);
        }
    }

    private void sendToken(MemorySegment scratch, int type, int token) {
        Frames.writeHeader(scratch, 0, type, 0, 0, Frames.PING_LENGTH);
        Frames.writeToken(scratch, 0, token);
        path().sendCopy(scratch, Frames.PING_LENGTH);
    }

    private static void checkLength(int type, int length, int least) throws Violation {
        if (length < least) {
            throw new Violation("a frame of type " + type + " is cut short at " + length + " bytes");
        }
    }
}
