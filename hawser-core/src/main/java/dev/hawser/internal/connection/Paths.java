package dev.hawser.internal.connection;

import dev.hawser.Transport;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.PolledPath;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Control;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A connection's paths, and the choice of path for each frame. Data takes the paths of the best transport that is up. */
final class Paths {
    private final Loop loop;
    private final Streams streams;
    private final Signal flush;
    private final boolean rdmaRequired;
    private PathState[] all = {};
    private PathState[] data = {};

    /** The paths that carry data, recomputed whenever a path comes or goes. */
    private Path[] route = {};

    /** The paths that need flushing, up or not. */
    private PolledPath[] polled = {};

    private boolean controlDue;
    private boolean awaitsRdma;

    Paths(Loop loop, Streams streams, Signal flush, boolean rdmaRequired) {
        this.rdmaRequired = rdmaRequired;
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
        // With shared memory, no other path has carried data.
        if (pathState.up && shm().isEmpty()) {
            streams.rewind();
        }
        return true;
    }

    /** Recomputes which paths carry data. Call it when a path has come up. */
    void changed() {
        Transport.Kind best = up().stream()
                .map(PathState::transport)
                .min(Comparator.naturalOrder())
                .orElse(Transport.Kind.TCP);
        data = Arrays.stream(all)
                .filter(pathState -> pathState.up && pathState.transport() == best)
                .toArray(PathState[]::new);
        awaitsRdma = rdmaRequired && best != Transport.Kind.RDMA;
        streams.setSendShortcut(null);
        route = Arrays.stream(data).map(PathState::path).toArray(Path[]::new);
        streams.setRails(Arrays.stream(route).filter(RdmaPath.class::isInstance).toArray(RdmaPath[]::new));
        streams.setSendsFiles(!awaitsRdma && route.length == 1 && route[0].sendsSpans());
        polled = Arrays.stream(all)
                .map(PathState::path)
                .filter(PolledPath.class::isInstance)
                .toArray(PolledPath[]::new);
    }

    /** Returns whether data must wait, because only RDMA may carry it and no rail is up. */
    boolean awaitsRdma() {
        return awaitsRdma;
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
        return pathState.up && data.length > 0 && data[0].transport() == pathState.transport();
    }

    Optional<PathState> tcp() {
        return Arrays.stream(all)
                .filter(pathState -> pathState.transport() == Transport.Kind.TCP)
                .findFirst();
    }

    Optional<ShmPath> shm() {
        return route.length == 1 && route[0] instanceof ShmPath path ? Optional.of(path) : Optional.empty();
    }

    /** Sends a control frame over TCP, or over any path that is up while there is no socket. */
    void sendControlFrame(Control control) {
        tcp().or(() -> up().stream().findFirst()).ifPresent(pathState -> pathState.send(control));
    }

    /** Returns the path for data, if that is one polled path and no control frame is waiting. */
    @Nullable
    PolledPath solePolledPath() {
        return !controlDue && route.length == 1 && route[0] instanceof PolledPath path ? path : null;
    }

    void closeShortcuts() {
        streams.setSendShortcut(null);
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
        if (withStreams && awaitsRdma) {
            streams.sendAllButData(route);
        }
        boolean more = withStreams && !awaitsRdma && streams.send(route);
        for (PolledPath path : polled) {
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
