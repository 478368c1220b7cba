package dev.hawser.internal.connection;

import dev.hawser.Transport;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.PolledPath;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A connection's state for one path: the control frames queued for it, and when the peer was last heard on it. */
final class PathState {
    static final long NEVER = -1;

    /** The limit on queued control frames. They answer the peer's, so only a peer that never reads reaches it. */
    private static final int MAX_WAITING = 64;

    private final Runnable onControlDue;
    private final BiConsumer<PathState, String> onDown;
    private final Loop loop;
    private final ArrayDeque<byte[]> waiting = new ArrayDeque<>(2);
    private @Nullable Path path;
    private boolean dataArrived;
    private boolean pingDue;
    private boolean pongDue;
    private int pingToken;
    private int pongToken;
    private int answeredToken;

    /** Whether both ends have agreed to use the path. */
    boolean up;

    long heardNs;

    /** When the oldest unanswered ping was sent, or {@link #NEVER}. Any frame on this path counts as an answer. */
    long pingedNs = NEVER;

    /** When the peer was first found alive on another path after {@link #pingedNs}, or {@link #NEVER}. */
    long aliveElsewhereNs = NEVER;

    PathState(Loop loop, Runnable onControlDue, BiConsumer<PathState, String> onDown) {
        this.loop = loop;
        this.onControlDue = onControlDue;
        this.onDown = onDown;
        this.heardNs = loop.nowNs();
    }

    Path path() {
        return Objects.requireNonNull(path);
    }

    void setPath(Path created) {
        path = created;
    }

    Transport.Kind transport() {
        return path().transport();
    }

    void send(Control control) {
        if (waiting.size() == MAX_WAITING) {
            path().reportViolation(new Violation("it keeps asking without reading the answers"));
        } else {
            waiting.add(ControlCodec.encode(control));
            onControlDue.run();
        }
    }

    void ping() {
        var _ = noteRecentData();
        pingToken++;
        pingDue = true;
        pingedNs = pingedNs == NEVER ? loop.nowNs() : pingedNs;
        onControlDue.run();
    }

    /** Pings, and returns a token for {@link #hasAnswered}. The answer to this ping or to a later one counts. */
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

    /**
     * Returns whether data has arrived since the last call. If so, records that the peer was heard now, and turns off
     * the receive shortcut so that the next DATA frame is noticed.
     */
    boolean noteRecentData() {
        boolean arrived = dataArrived;
        if (arrived) {
            closeShortcut();
            dataArrived = false;
            heard();
        }
        return arrived;
    }

    /**
     * Lets a polled path pass DATA frames straight to their logs. Call it after a DATA frame has passed the phase
     * check: until the next liveness tick, further frames need neither that check nor {@link #onData}.
     */
    void openShortcut() {
        if (dataArrived && path instanceof PolledPath polled) {
            polled.setReceiveShortcut(true);
        }
    }

    void closeShortcut() {
        if (path instanceof PolledPath polled) {
            polled.setReceiveShortcut(false);
        }
    }

    /** Notes a DATA frame, and returns whether it is the first since the last tick. Only the first reads the clock. */
    boolean onData() {
        boolean first = !dataArrived;
        if (first) {
            dataArrived = true;
            heard();
        }
        return first;
    }

    void onPing(int token) {
        pongToken = token;
        pongDue = true;
        onControlDue.run();
    }

    void onPong(int token) {
        answeredToken = token;
        if (up && path().shrink()) {
            ping();
        }
    }

    void heard() {
        heardNs = loop.nowNs();
        pingedNs = NEVER;
        aliveElsewhereNs = NEVER;
    }

    /** Tells whoever created the path that it is dead. */
    void reportDown(String cause) {
        onDown.accept(this, cause);
    }
}
