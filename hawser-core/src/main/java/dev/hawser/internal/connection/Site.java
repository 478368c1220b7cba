package dev.hawser.internal.connection;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.SocketBuffers;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.report.Counters;
import java.nio.ByteBuffer;

/** What one loop offers its connections. {@code onIdle} is told when one of them has let go of pooled memory. */
public record Site(
        Loop loop, Pool pool, SocketBuffers socketBuffers, Devices devices, Counters counters, Runnable onIdle) {
    /** Returns a number that a peer cannot predict. Any thread may ask. */
    public long random() {
        byte[] bytes = new byte[Long.BYTES];
        loop.fabric().randomBytes(bytes);
        return ByteBuffer.wrap(bytes).getLong();
    }
}
