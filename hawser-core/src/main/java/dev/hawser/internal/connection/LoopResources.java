package dev.hawser.internal.connection;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.SocketBuffers;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.PausedHandlers;
import java.util.function.LongUnaryOperator;

/** What one loop offers its connections. {@code onIdle} is told when one of them has let go of pooled memory.
 * {@code renewals} keeps one of the node's leases alive by its id, and returns its time to live in nanoseconds, or 0 if it is not live.
 */
public record LoopResources(
        Loop loop,
        Pool pool,
        PausedHandlers pausedHandlers,
        SocketBuffers socketBuffers,
        Devices devices,
        Counters counters,
        Runnable onIdle,
        LongUnaryOperator renewals) {
    /** Returns a number that a peer cannot predict. Any thread may ask. */
    public long random() {
        return loop.fabric().randomLong();
    }
}
