package dev.hawser.internal.connection;

import dev.hawser.Counter;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.Lane;
import dev.hawser.internal.wire.Control;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A connection's paths, and what goes out on which. Data takes RDMA while any such path is up, and else TCP. */
final class Carriers {
    /** So that a bulk transfer leaves the loop to other connections in between. */
    private static final int FRAMES_PER_TURN = 16;

    private final Lanes lanes;
    private final Counters counters;
    private final MemorySegment scratch;
    private Carrier[] all = {};
    private Carrier[] data = {};
    private int turn;
    private boolean stalled;

    Carriers(Lanes lanes, Counters counters, MemorySegment scratch) {
        this.lanes = lanes;
        this.counters = counters;
        this.scratch = scratch;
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
        // The queue pair must stop sending first, since resending rewrites the headers.
        carrier.path().close();
        changed();
        if (carrier.up) {
            lanes.forEach(lane -> lane.rewind(carrier.path()));
        }
        return true;
    }

    /** To be called when a path has come up. */
    void changed() {
        boolean rdma = Arrays.stream(all).anyMatch(carrier -> carrier.up && carrier.isRdma());
        data = Arrays.stream(all)
                .filter(carrier -> carrier.up && carrier.isRdma() == rdma)
                .toArray(Carrier[]::new);
        turn = 0;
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

    /** Sends what is waiting, control frames first. Returns true if it stopped only because its turn was over. */
    boolean flush(boolean withStreams) {
        for (Carrier carrier : all) {
            if (carrier.hasControl()) {
                carrier.sendControl(scratch);
            }
        }
        boolean more = withStreams && flushStreams();
        for (Carrier carrier : all) {
            carrier.path().flush();
        }
        return more;
    }

    private boolean flushStreams() {
        Lane next = lanes.next();
        Lane[] streams = lanes.all();
        // Other streams' acknowledgements go first, so that they never wait behind data.
        if (streams.length > 1) {
            sendAcks(streams, next);
        }
        int budget = FRAMES_PER_TURN;
        for (Path path; next != null && budget > 0 && (path = readyPath()) != null; budget--) {
            counters.add(path.isRdma() ? Counter.RDMA_BYTES_SENT : Counter.TCP_BYTES_SENT, next.sendData(path));
            counters.add(Counter.FRAMES_SENT, 1);
            lanes.served(next);
            next = lanes.next();
        }
        if (streams.length > 1) {
            sendAcks(streams, null);
        } else {
            sendAck(streams[0]);
        }
        boolean waiting = next != null && budget > 0;
        if (waiting && !stalled) {
            counters.add(Counter.CREDIT_STALLS, 1);
        }
        stalled = waiting;
        return next != null && budget == 0;
    }

    @SuppressWarnings("ReferenceEquality")
    private void sendAcks(Lane[] streams, @Nullable Lane except) {
        for (Lane lane : streams) {
            if (lane != except) {
                sendAck(lane);
            }
        }
    }

    private void sendAck(Lane lane) {
        Path path = lane.ackDue() ? readyPath() : null;
        if (path != null) {
            lane.sendAck(path, scratch);
        }
        lane.publish();
    }

    private @Nullable Path readyPath() {
        for (int tried = 0; tried < data.length; tried++) {
            turn = turn + 1 < data.length ? turn + 1 : 0;
            if (data[turn].path().ready()) {
                return data[turn].path();
            }
        }
        return null;
    }
}
