package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.stream.Lane;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A connection's streams, which come into being when either end first uses them, and the order in which they send.
 * The service stream is one of them, except that a close does not wait for it.
 */
final class Lanes {
    private final StreamContext context;
    private final int limit;
    private volatile Lane[] all;
    private int lastServed;

    // Guarded by this: what a stream that is created late has to catch up on.
    private volatile @Nullable HawserException shut;
    private @Nullable Ending ending;

    Lanes(StreamContext context, int limit) {
        this.context = context;
        this.limit = limit;
        this.all = new Lane[] {new Lane(0, context)};
    }

    int limit() {
        return limit;
    }

    /** Returns the streams in use. The caller must not change the array. */
    Lane[] all() {
        return all;
    }

    /** Any thread may ask, for an id below the limit. */
    Lane get(int id) {
        Lane lane = id == 0 ? all[0] : find(id);
        return lane != null ? lane : create(id);
    }

    Lane forPeer(int id) throws Violation {
        if (id >= limit && id != Service.STREAM) {
            throw new Violation("it used stream " + id + ", but the limit is " + limit + " streams");
        }
        return get(id);
    }

    /** Returns the stream that should send next: the highest priority that can, in turns among equals. */
    @Nullable
    Lane next() {
        Lane[] lanes = all;
        if (lanes.length == 1) {
            return lanes[0].sendable() ? lanes[0] : null;
        }
        Lane best = null;
        for (int i = 1; i <= lanes.length; i++) {
            Lane lane = lanes[(lastServed + i) % lanes.length];
            if ((best == null || lane.priority() > best.priority()) && lane.sendable()) {
                best = lane;
            }
        }
        return best;
    }

    @SuppressWarnings("ReferenceEquality")
    void served(Lane lane) {
        Lane[] lanes = all;
        for (lastServed = 0; lanes[lastServed] != lane; ) {
            lastServed++;
        }
    }

    boolean isBusy() {
        return any(Lane::isBusy);
    }

    boolean isConfirmed() {
        return !any(lane -> !lane.isConfirmed() && !isService(lane));
    }

    boolean isWhole() {
        return !any(lane -> !lane.isWhole() && !isService(lane));
    }

    void forEach(Consumer<Lane> action) {
        for (Lane lane : all) {
            action.accept(lane);
        }
    }

    List<Control.Receipt> receipts() {
        return Arrays.stream(all).map(Lane::receipt).toList();
    }

    /** From any thread: this end sends and reads no more. */
    void shut(HawserException reason) {
        synchronized (this) {
            shut = shut == null ? reason : shut;
        }
        forEach(lane -> lane.shut(reason));
    }

    /** From any thread: throws once this end has begun to close. */
    void checkOpen() throws HawserException {
        HawserException reason = shut;
        if (reason != null) {
            throw reason;
        }
    }

    /** Returns whether everything sent was confirmed. */
    boolean end(Ending how) {
        Lane[] lanes;
        synchronized (this) {
            ending = how;
            lanes = all;
        }
        boolean confirmed = true;
        for (Lane lane : lanes) {
            confirmed &= lane.end(how.reason(), how.cleanInput()) || isService(lane);
        }
        return confirmed;
    }

    private static boolean isService(Lane lane) {
        return lane.id() == Service.STREAM;
    }

    private boolean any(Predicate<Lane> test) {
        for (Lane lane : all) {
            if (test.test(lane)) {
                return true;
            }
        }
        return false;
    }

    private @Nullable Lane find(int id) {
        for (Lane lane : all) {
            if (lane.id() == id) {
                return lane;
            }
        }
        return null;
    }

    private synchronized Lane create(int id) {
        Lane lane = find(id);
        if (lane == null) {
            lane = new Lane(id, id == Service.STREAM ? RemoteMemory.serviceContext(context) : context);
            if (shut != null) {
                lane.shut(shut);
            }
            if (ending != null) {
                lane.end(ending.reason(), ending.cleanInput());
            }
            Lane[] grown = Arrays.copyOf(all, all.length + 1);
            grown[grown.length - 1] = lane;
            all = grown;
        }
        return lane;
    }
}
