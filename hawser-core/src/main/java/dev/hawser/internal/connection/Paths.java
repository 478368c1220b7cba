package dev.hawser.internal.connection;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Control;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A connection's paths, and the choice of path for each frame. Data uses RDMA while an RDMA path is up, else TCP. */
final class Paths {
    private final Loop loop;
    private final Streams streams;
    private final Signal flush;
    private PathState[] all = {};
    private PathState[] data = {};

    /** The paths that carry data, recomputed whenever a path comes or goes. */
    private Path[] route = {};

    /** Every RDMA path, up or not. These post their sends only when they are flushed. */
    private RdmaPath[] rdmaPaths = {};

    private boolean controlDue;

    Paths(Loop loop, Streams streams, Signal flush) {
        this.loop = loop;
        this.streams = streams;
        this.flush = flush;
    }

    /** Returns the state for a path that is about to be created and {@linkplain #add added}. */
    PathState newPath(BiConsumer<PathState, String> onDown) {
        return new PathState(loop, this::onControlDue, onDown);
    }

    void add(PathState pathState, Path path) {
        pathState.setPath(path);
        all = Arrays.copyOf(all, all.length + 1);
        all[all.length - 1] = pathState;
        changed();
    }

    /** Closes a path and, if it was up, has unconfirmed data sent again. Returns false if it was already removed. */
    boolean remove(PathState pathState) {
        int before = all.length;
        all = Arrays.stream(all).filter(other -> !other.equals(pathState)).toArray(PathState[]::new);
        if (all.length == before) {
            return false;
        }
        pathState.path().close();
        changed();
        if (pathState.up) {
            streams.rewind();
        }
        return true;
    }

    /** Recomputes which paths carry data. Call it when a path has come up. */
    void changed() {
        boolean rdma = Arrays.stream(all).anyMatch(pathState -> pathState.up && pathState.isRdma());
        data = Arrays.stream(all)
                .filter(pathState -> pathState.up && pathState.isRdma() == rdma)
                .toArray(PathState[]::new);
        streams.setShortcut(null);
        route = Arrays.stream(data).map(PathState::path).toArray(Path[]::new);
        rdmaPaths = Arrays.stream(all)
                .filter(PathState::isRdma)
                .map(pathState -> (RdmaPath) pathState.path())
                .toArray(RdmaPath[]::new);
    }

    /** Returns every path, up or not. The caller must not change the array. */
    PathState[] all() {
        return all;
    }

    List<PathState> up() {
        return Arrays.stream(all).filter(pathState -> pathState.up).toList();
    }

    List<PathState> carryingData() {
        return List.of(data);
    }

    boolean carriesData(PathState pathState) {
        return pathState.up && data.length > 0 && data[0].isRdma() == pathState.isRdma();
    }

    Optional<PathState> tcp() {
        return Arrays.stream(all).filter(pathState -> !pathState.isRdma()).findFirst();
    }

    /** Sends a control frame over TCP, or over any path that is up while there is no socket. */
    void sendControlFrame(Control control) {
        tcp().or(() -> up().stream().findFirst()).ifPresent(pathState -> pathState.send(control));
    }

    /** Returns the path for data, if that is one queue pair and no control frame is waiting. */
    @Nullable
    RdmaPath soleQueuePair() {
        return !controlDue && route.length == 1 && route[0] instanceof RdmaPath path ? path : null;
    }

    void closeShortcuts() {
        streams.setShortcut(null);
        for (PathState pathState : all) {
            pathState.closeShortcut();
        }
    }

    void flushSoon() {
        flush.raiseOnLoop();
    }

    private void onControlDue() {
        controlDue = true;
        flushSoon();
    }

    /** Sends what is waiting, control frames first. Returns true if it stopped only at the limit for one turn. */
    boolean flush(boolean withStreams) {
        if (controlDue) {
            sendControl();
        }
        boolean more = withStreams && streams.send(route);
        for (RdmaPath path : rdmaPaths) {
            path.flush();
        }
        return more;
    }

    private void sendControl() {
        controlDue = false;
        for (PathState pathState : all) {
            if (pathState.hasControl()) {
                pathState.sendControl();
                controlDue |= pathState.hasControl();
            }
        }
    }
}
