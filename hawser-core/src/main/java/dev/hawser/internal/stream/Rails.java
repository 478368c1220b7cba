package dev.hawser.internal.stream;

import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.path.Backlog;
import dev.hawser.internal.path.RdmaPath;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The queue pairs that carry a connection's data, as large messages use them. Each gets a new chunk whenever an earlier one has arrived, so each carries as much as it can. Runs on the loop.
 */
final class Rails {
    // What a sole rail has been asked for at most, and in what pieces.
    private static final int ALONE_BYTES = 3 << 20;
    private static final int ALONE_CHUNK = 1 << 20;

    private final Signal flush;

    /** The logs on which the peer has ever announced a message. */
    private final List<PlacedMessages> logs = new ArrayList<>(0);

    private RdmaPath[] paths = {};
    private int lastPath;
    private int lastLog;

    Rails(Signal flush) {
        this.flush = flush;
    }

    void set(RdmaPath[] carryingData) {
        paths = carryingData;
    }

    void add(PlacedMessages log) {
        logs.add(log);
    }

    /** Pins a buffer for every rail, and returns the worst answer. After SOON, the connection is flushed again. */
    Pinned pin(Chunk buffer, boolean forWriting) {
        Pinned worst = paths.length == 0 ? Pinned.NO : Pinned.YES;
        for (int i = 0; i < paths.length && worst != Pinned.NO; i++) {
            Pinned answer = paths[i].prepare(buffer, forWriting, flush);
            worst = answer.compareTo(worst) > 0 ? answer : worst;
        }
        return worst;
    }

    /** Asks the peer for as many chunks as the rails have room for. */
    void request() {
        for (PlacedMessages log; hasRoom() && (log = nextLog()) != null; ) {
            RdmaPath path = quickest();
            if (path == null) {
                return;
            }
            log.request(path, paths.length == 1 ? ALONE_CHUNK : Backlog.PIECE);
        }
    }

    void hurry() {
        for (RdmaPath path : paths) {
            path.hurryPlacements();
        }
    }

    private boolean hasRoom() {
        for (int i = 0; i < paths.length && !logs.isEmpty(); i++) {
            if (hasRoom(paths[i])) {
                return true;
            }
        }
        return false;
    }

    private boolean hasRoom(RdmaPath path) {
        double quickest = Double.MAX_VALUE;
        for (RdmaPath other : paths) {
            quickest = Math.min(quickest, other.backlog().nsPerByte());
        }
        return paths.length == 1
                ? path.backlog().bytes() < ALONE_BYTES
                : path.backlog().hasRoom(quickest);
    }

    /** Returns the rail that would deliver a chunk first. Equal ones take turns. */
    private @Nullable RdmaPath quickest() {
        RdmaPath best = null;
        lastPath = (lastPath + 1) % paths.length;
        for (int i = 0; i < paths.length; i++) {
            RdmaPath path = paths[(lastPath + i) % paths.length];
            if (hasRoom(path)
                    && (best == null
                            || path.backlog().nextDoneNs() < best.backlog().nextDoneNs())
                    && path.takesPlacement()) {
                best = path;
            }
        }
        return best;
    }

    /** Returns the log of the highest rank that has a chunk to ask for. Those of equal rank take turns. */
    private @Nullable PlacedMessages nextLog() {
        int best = -1;
        for (int i = 1; i <= logs.size(); i++) {
            int next = (lastLog + i) % logs.size();
            if (logs.get(next).isReady()
                    && (best < 0 || logs.get(next).rank() > logs.get(best).rank())) {
                best = next;
            }
        }
        lastLog = best < 0 ? lastLog : best;
        return best < 0 ? null : logs.get(best);
    }
}
