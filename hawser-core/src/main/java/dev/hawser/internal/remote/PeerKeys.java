package dev.hawser.internal.remote;

import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the peer has said about its keys on one queue pair, and the pieces that wait to hear. */
final class PeerKeys {
    /** A key that is forgotten is only asked for again. */
    private static final int MAX_KNOWN = 65_536;

    private final ServiceStream service;
    private KeyMap<Service.Bound> known = new KeyMap<>();
    private final Map<Long, Deque<TransferPiece>> asked = new LinkedHashMap<>();

    PeerKeys(ServiceStream service) {
        this.service = service;
    }

    Service.@Nullable Bound find(long key) {
        return known.get(key);
    }

    /** Keeps a piece until its key has been answered for. Returns false if too many keys are waiting. */
    boolean await(TransferPiece piece) {
        Deque<TransferPiece> waiting = asked.get(piece.key);
        if (waiting == null) {
            if (asked.size() == TargetChannel.MAX_BINDS) {
                return false;
            }
            waiting = new ArrayDeque<>(2);
            asked.put(piece.key, waiting);
            service.send(new Service.Bind(piece.key));
        }
        waiting.add(piece);
        var _ = TransferPiece.firstOf(waiting);
        return true;
    }

    /** Returns the pieces that were waiting. */
    Deque<TransferPiece> answered(Service.Bound bound) throws Violation {
        Deque<TransferPiece> waiting = asked.remove(bound.key());
        if (waiting == null) {
            throw new Violation("it bound a key that was not asked for");
        }
        if (known.size() == MAX_KNOWN) {
            known = new KeyMap<>();
        }
        // A refusal has no size, and may pass. A key with a size and no access is always served by copying.
        if (bound.size() != 0) {
            known.put(bound.key(), bound);
        }
        return waiting;
    }

    void forget(long key) {
        known.remove(key);
    }

    /** Returns all pieces that are waiting, since no answer will come. */
    List<TransferPiece> abandon() {
        List<TransferPiece> waiting =
                asked.values().stream().flatMap(Deque::stream).toList();
        asked.clear();
        return waiting;
    }
}
