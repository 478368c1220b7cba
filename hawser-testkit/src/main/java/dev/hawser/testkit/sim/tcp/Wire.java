package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.World;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One direction of a connection: what is on its way, in order. A partition holds it up and loses nothing. */
final class Wire {
    static final long LATENCY_NS = 10_000;
    private static final long READ_APART_NS = 100_000;

    private sealed interface Segment {}

    @SuppressWarnings("ArrayRecordComponent") // Segments are never compared, and nobody writes to the bytes.
    private record Data(byte[] bytes, long gapNs) implements Segment {}

    private enum Flag implements Segment {
        FIN,
        RESET
    }

    private final Endpoint from;
    private final Endpoint to;
    private final boolean fromDialer;
    private final @Nullable Tamper tamper;
    private final World world;
    private final ArrayDeque<Segment> segments = new ArrayDeque<>();
    private long written;
    private int bytesInFlight;
    private boolean moving;

    Wire(Endpoint from, Endpoint to, boolean fromDialer, @Nullable Tamper tamper) {
        this.from = from;
        this.to = to;
        this.fromDialer = fromDialer;
        this.tamper = tamper;
        this.world = from.machine.world();
    }

    int room() {
        return Math.max(0, from.bufferBytes - bytesInFlight - to.unread());
    }

    void send(byte[] bytes) {
        if (tamper != null) {
            tamper.deliver(fromDialer, written, bytes).forEach(piece -> add(piece, READ_APART_NS));
        } else if (bytes.length > 1 && world.strikes(Hazard.SPLIT)) {
            int cut = 1
                    + world.random()
                            .nextInt(Math.min(
                                    bytes.length - 1, 1 << world.random().nextInt(17)));
            add(Arrays.copyOf(bytes, cut), 0);
            add(Arrays.copyOfRange(bytes, cut, bytes.length), LATENCY_NS);
        } else {
            add(bytes, 0);
        }
        written += bytes.length;
    }

    private void add(byte[] bytes, long gapNs) {
        if (bytes.length > 0) {
            bytesInFlight += bytes.length;
            push(new Data(bytes, gapNs));
        }
    }

    void finish() {
        push(Flag.FIN);
    }

    /** Sends a reset, which discards what had not left yet; the seed decides how much that is. */
    void reset() {
        for (int drop = world.random().nextInt(segments.size() + 1); drop > 0; drop--) {
            if (segments.removeLast() instanceof Data data) {
                bytesInFlight -= data.bytes.length;
            }
        }
        push(Flag.RESET);
    }

    /** Tells the far end that its bytes were read, so that it may have room again. */
    void openWindow() {
        to.changed();
    }

    private void push(Segment segment) {
        segments.add(segment);
        move();
    }

    private void move() {
        if (!moving && !segments.isEmpty()) {
            moving = true;
            long gapNs = segments.element() instanceof Data data ? data.gapNs : 0;
            world.hardwareAfter(gapNs + world.latencyNs(LATENCY_NS), this::arrive);
        }
    }

    private void arrive() {
        Machine obstacle = from.machine.obstacle(from.local.getAddress(), to.machine, to.local.getAddress());
        if (obstacle != null) {
            obstacle.whenUnblocked(this::arrive);
            return;
        }
        do {
            switch (segments.poll()) {
                case Data data -> {
                    bytesInFlight -= data.bytes.length;
                    to.arrived(data.bytes);
                }
                case Flag.FIN -> to.ended();
                case Flag.RESET -> to.fail(Errno.ECONNRESET);
                case null -> {}
            }
        } while (segments.peek() instanceof Data next && next.gapNs == 0);
        moving = false;
        from.changed();
        move();
    }
}
