package dev.hawser.internal.fabric.nio;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.JvmFabric;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.Verbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The fabric for hosts where the Linux fabric cannot run. It has no RDMA devices, and its reads and writes allocate
 * a little.
 */
public final class NioFabric extends JvmFabric {
    private static final int PAGE = 4096;

    private final SecureRandom random = new SecureRandom();
    private final String reason;

    /** {@code reason} says why there is no RDMA, and becomes each connection's reason for falling back to TCP. */
    public NioFabric(String reason) {
        this.reason = reason;
    }

    @Override
    public void randomBytes(byte[] bytes) {
        random.nextBytes(bytes);
    }

    @Override
    public void bindThread(int cpu) throws FabricException {
        throw missing();
    }

    @Override
    public Optional<NetInterface> interfaceOf(InetAddress address) {
        return Optional.empty();
    }

    @Override
    public Memory allocate(long bytes) throws FabricException {
        Arena arena = Arena.ofShared();
        try {
            return new Block(arena, arena.allocate(bytes, PAGE));
        } catch (OutOfMemoryError | IllegalArgumentException e) {
            arena.close();
            throw new FabricException("allocate " + bytes + " bytes", Errno.ENOMEM);
        }
    }

    @Override
    public Memory allocateHuge(long bytes, int numaNode) throws FabricException {
        return allocate(bytes);
    }

    /**
     * Does not hold the arena, since that needs native access. With no device, the JDK checks every access, so closing
     * the arena early only makes accesses throw.
     */
    @Override
    public Handle hold(MemorySegment memory) {
        return () -> {};
    }

    @Override
    public long memlockLimit() {
        return Long.MAX_VALUE;
    }

    @Override
    public Poller openPoller() throws FabricException {
        return NioPoller.open();
    }

    @Override
    public StreamSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        return NioSocket.connect(remote, from);
    }

    @Override
    public ListeningSocket listen(InetSocketAddress local, int backlog) throws FabricException {
        return NioListener.listen(local, backlog, false);
    }

    @Override
    public ListeningSocket listenShared(InetSocketAddress local, int backlog) throws FabricException {
        return NioListener.listen(local, backlog, true);
    }

    @Override
    public LocalIpc localIpc() throws FabricException {
        throw missing();
    }

    @Override
    public Verbs verbs() throws FabricException {
        throw missing();
    }

    private FabricException missing() {
        return new FabricException("running on NIO", Errno.ENOSYS, reason);
    }

    private record Block(Arena arena, MemorySegment segment) implements Memory {
        @Override
        public void close() throws FabricException {
            try {
                if (arena.scope().isAlive()) {
                    arena.close();
                }
            } catch (IllegalStateException e) {
                throw new FabricException("free", Errno.EBUSY, "the memory is in use by an I/O call");
            }
        }
    }
}
