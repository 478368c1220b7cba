package dev.hawser.internal.remote;

import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The target's answers about which keys are bound on one queue pair, and the pieces that are waiting for an answer. */
final class PeerKeys {
    /** The cache is emptied at this size. That is safe, because a forgotten key is simply requested again. */
    private static final int MAX_KNOWN = 65_536;

    private final ServiceStream service;
    private final int rail;
    private KeyMap<Service.Bound> known = new KeyMap<>();
    private final Map<Long, Deque<TransferPiece>> asked = new LinkedHashMap<>();

    PeerKeys(ServiceStream service, int rail) {
        this.rail = rail;
        this.service = service;
    }

    Service.@Nullable Bound find(long key) {
        return known.get(key);
    }

    /**
     * Keeps a piece until the target has answered for its key, and sends a {@link Service.Bind} if none is outstanding
     * for that key. Returns false if too many binds are outstanding.
     */
    boolean await(TransferPiece piece) {
        Deque<TransferPiece> waiting = asked.get(piece.key);
        if (waiting == null) {
            if (asked.size() == TargetChannel.MAX_BINDS) {
                return false;
            }
            waiting = new ArrayDeque<>(2);
            asked.put(piece.key, waiting);
            service.send(rail, new Service.Bind(piece.key));
        }
        waiting.add(piece);
        var _ = TransferPiece.firstOf(waiting);
        return true;
    }

    /** Records the target's answer, and returns the pieces that were waiting for it. */
    Deque<TransferPiece> answered(Service.Bound bound) throws Violation {
        Deque<TransferPiece> waiting = asked.remove(bound.key());
        if (waiting == null) {
            throw new Violation("it bound a key that was not asked for");
        }
        if (known.size() == MAX_KNOWN) {
            known = new KeyMap<>();
        }
        // Size 0 is a refusal, which may be temporary and is not cached. A size with no access means that the target
        // always serves this key through messages.
        if (bound.size() != 0) {
            known.put(bound.key(), bound);
        }
        return waiting;
    }

    void forget(long key) {
        known.remove(key);
    }

    /** Removes and returns all waiting pieces, when no more answers will come. */
    List<TransferPiece> abandon() {
        List<TransferPiece> waiting =
                asked.values().stream().flatMap(Deque::stream).toList();
        asked.clear();
        return waiting;
    }
}
