package dev.hawser.internal.connection;

import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Control;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A connection's paths, and what goes out on which. Data takes RDMA while any such path is up, and else TCP. */
final class Carriers {
    private final Streams streams;
    private Carrier[] all = {};
    private Carrier[] data = {};

    /** The paths that carry data, worked out whenever one comes or goes. */
    private Path[] route = {};

    /** The paths that send nothing until they are flushed. */
    private RdmaPath[] posting = {};

    private boolean controlDue;

    Carriers(Streams streams) {
        this.streams = streams;
    }

    void add(Carrier carrier) {
        all = Arrays.copyOf(all, all.length + 1);
        all[all.length - 1] = carrier;
        changed();
    }

    /** Closes a path and has what it carried sent again. Returns false if it was gone already. */
    boolean remove(Carrier carrier) {
        int before = all.length;
        all = Arrays.stream(all).filter(other -> !other.equals(carrier)).toArray(Carrier[]::new);
        if (all.length == before) {
            return false;
        }
        carrier.path().close();
        changed();
        if (carrier.up) {
            streams.rewind();
        }
        return true;
    }

    /** To be called when a path has come up. */
    void changed() {
        boolean rdma = Arrays.stream(all).anyMatch(carrier -> carrier.up && carrier.isRdma());
        data = Arrays.stream(all)
                .filter(carrier -> carrier.up && carrier.isRdma() == rdma)
                .toArray(Carrier[]::new);
        streams.setShortcut(null);
        route = Arrays.stream(data).map(Carrier::path).toArray(Path[]::new);
        posting = Arrays.stream(all)
                .filter(Carrier::isRdma)
                .map(carrier -> (RdmaPath) carrier.path())
                .toArray(RdmaPath[]::new);
    }

    /** Returns every path, up or not. The caller must not change the array. */
    Carrier[] all() {
        return all;
    }

    List<Carrier> up() {
        return Arrays.stream(all).filter(carrier -> carrier.up).toList();
    }

    List<Carrier> carryingData() {
        return List.of(data);
    }

    boolean carriesData(Carrier carrier) {
        return carrier.up && data.length > 0 && data[0].isRdma() == carrier.isRdma();
    }

    Optional<Carrier> tcp() {
        return Arrays.stream(all).filter(carrier -> !carrier.isRdma()).findFirst();
    }

    /** Sends a frame about paths: over TCP, or over any other path while TCP is gone. */
    void tell(Control control) {
        tcp().or(() -> up().stream().findFirst()).ifPresent(carrier -> carrier.send(control));
    }

    /** Returns the path for data, if that is one queue pair and no control frame is waiting. */
    @Nullable
    RdmaPath soleQueuePair() {
        return !controlDue && route.length == 1 && route[0] instanceof RdmaPath path ? path : null;
    }

    void closeShortcuts() {
        streams.setShortcut(null);
        for (Carrier carrier : all) {
            carrier.closeShortcut();
        }
    }

    void controlDue() {
        controlDue = true;
    }

    /** Sends what is waiting, control frames first. Returns true if it stopped only because its turn was over. */
    boolean flush(boolean withStreams) {
        if (controlDue) {
            sendControl();
        }
        boolean more = withStreams && streams.send(route);
        for (RdmaPath path : posting) {
            path.flush();
        }
        return more;
    }

    private void sendControl() {
        controlDue = false;
        for (Carrier carrier : all) {
            if (carrier.hasControl()) {
                carrier.sendControl();
                controlDue |= carrier.hasControl();
            }
        }
    }
}
