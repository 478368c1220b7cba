package dev.hawser.bench.engine;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.OnDemandRegion;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Verbs;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A RoCE device on the loopback address. It keeps no state but its queues, so it is its own context and domain. */
final class NullDevice implements Verbs, DeviceContext, ProtectionDomain, Poller.Watch {
    private static final DeviceInfo INFO =
            new DeviceInfo("null0", false, 1, 4096, 2, 1 << 16, 0, 0, 1, -1, false, false, false);

    final List<NullQueuePair> queuePairs = new ArrayList<>();
    long calls;

    /** How far the device moved the bytes that it copied last, by which a test can follow a payload. */
    long lastMove;

    /** Only a copy of at least this length counts as the last move. */
    int longestMove;

    long copyNanos;

    private record Region(long address, int localKey, int remoteKey) implements MemoryRegion {
        @Override
        public void close() {}
    }

    @Override
    public List<String> deviceNames() {
        return List.of(INFO.name());
    }

    @Override
    public DeviceContext open(String deviceName) {
        return this;
    }

    @Override
    public DeviceInfo info() {
        return INFO;
    }

    @Override
    public PortInfo queryPort(int port) {
        return new PortInfo(port, true, true, false, 0, 4096, false);
    }

    @Override
    public List<GidEntry> queryGids(int port) {
        return List.of(new GidEntry(0, Gid.of(InetAddress.ofLiteral("127.0.0.1")), GidEntry.Type.ROCE_V2, 0));
    }

    @Override
    public List<Integer> queryPartitionKeys(int port) {
        return List.of(0xffff);
    }

    @Override
    public ProtectionDomain allocateDomain() {
        return this;
    }

    @Override
    public CompletionChannel createChannel() {
        return new Channel();
    }

    @Override
    public @Nullable DeviceEvent nextEvent() {
        return null;
    }

    @Override
    public MemoryRegion register(MemorySegment memory, int access) {
        return new Region(memory.address(), 0, 0);
    }

    @Override
    public QueuePairHandle createQueuePair(CompletionQueue completions, QueuePairShape shape) {
        queuePairs.add(new NullQueuePair(this, (NullQueue) completions, queuePairs.size(), shape));
        return queuePairs.getLast();
    }

    @Override
    public CmChannel openCmChannel() throws FabricException {
        throw lacks("RDMA-CM");
    }

    @Override
    public MemoryWindow allocateWindow() throws FabricException {
        throw lacks("windows");
    }

    @Override
    public OnDemandRegion registerOnDemand() throws FabricException {
        throw lacks("on-demand paging");
    }

    @Override
    public void interest(int events) {}

    @Override
    public void close() {}

    private static FabricException lacks(String feature) {
        return new FabricException(feature, Errno.EOPNOTSUPP);
    }

    /** It never has an event, since the loops never sleep. */
    final class Channel implements CompletionChannel {
        @Override
        public CompletionQueue createQueue(int entries, int vector) {
            return new NullQueue(NullDevice.this);
        }

        @Override
        public @Nullable CompletionQueue nextEvent() {
            return null;
        }

        @Override
        public void close() {}
    }
}
