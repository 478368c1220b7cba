package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.JvmFabric;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.OpenFile;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.Verbs;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The real host. It holds nothing that needs closing. */
public final class LinuxFabric extends JvmFabric {
    private static final String OPEN = "open the Linux fabric";

    private final Affinity affinity = new Affinity();
    private @Nullable Verbs verbs;

    private LinuxFabric() {}

    /** Fails, with the reason, unless this is Linux on x86-64 or aarch64 and the JVM allows native access. */
    @SuppressWarnings("restricted")
    public static Fabric open() throws FabricException {
        String system = System.getProperty("os.name", "");
        String architecture = System.getProperty("os.arch", "");
        if (!system.equals("Linux") || !Set.of("amd64", "x86_64", "aarch64").contains(architecture)) {
            throw new FabricException(
                    OPEN, Errno.ENOSYS, "RDMA needs Linux on x86-64 or aarch64, not " + system + " on " + architecture);
        }
        try {
            // Test for native access here. A refusal inside a class initialiser would become a NoClassDefFoundError
            // without the reason on the second try.
            var _ = MemorySegment.NULL.reinterpret(0);
        } catch (IllegalCallerException e) {
            Module module = LinuxFabric.class.getModule();
            throw new FabricException(
                    OPEN,
                    Errno.EPERM,
                    "native access is denied; start the JVM with --enable-native-access="
                            + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
        try {
            new Scratch(0).close();
        } catch (LinkageError e) {
            throw new FabricException(
                    OPEN, Errno.ENOSYS, "cannot call the C library: " + Objects.requireNonNullElse(e.getCause(), e));
        }
        return new LinuxFabric();
    }

    @Override
    public void randomBytes(byte[] bytes) {
        try (Scratch scratch = new Scratch(bytes.length)) {
            long filled = 0;
            while (filled < bytes.length) {
                long count = scratch.call(LibC.GETRANDOM, scratch.address + filled, bytes.length - filled, 0, 0);
                if (count < 0 && !scratch.wouldBlock()) {
                    throw scratch.failure(LibC.GETRANDOM);
                }
                filled += Math.max(count, 0);
            }
            MemorySegment.copy(Raw.ALL, ValueLayout.JAVA_BYTE, scratch.address, bytes, 0, bytes.length);
        } catch (FabricException e) {
            throw new IllegalStateException(e.getMessage(), e);
        }
    }

    @Override
    public void bindThread(int cpu) throws FabricException {
        affinity.bind(cpu);
    }

    @Override
    public void offloadAlone(Runnable blockingCall) throws FabricException {
        super.offloadAlone(() -> {
            affinity.release();
            blockingCall.run();
        });
    }

    @Override
    public Optional<NetInterface> interfaceOf(InetAddress address) {
        return NetInterfaces.of(address);
    }

    @Override
    public Memory allocate(long bytes) throws FabricException {
        return MappedMemory.map(bytes);
    }

    @Override
    public Memory allocateHuge(long bytes, int numaNode) throws FabricException {
        return MappedMemory.mapHuge(bytes, numaNode);
    }

    @Override
    public Handle hold(MemorySegment memory) throws FabricException {
        return ArenaHold.on(memory);
    }

    @Override
    public int pageSize() {
        return (int) LibC.GETPAGESIZE.call(0);
    }

    @Override
    public long memlockLimit() {
        return MemlockLimit.read();
    }

    @Override
    public OpenFile openFile(Path file, long position, int length, boolean mayWait) throws FabricException {
        return LinuxFile.open(file, position, length, mayWait);
    }

    @Override
    public Poller openPoller() throws FabricException {
        return EpollPoller.open();
    }

    @Override
    public StreamSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        return TcpSocket.connect(remote, from);
    }

    @Override
    public ListeningSocket listen(InetSocketAddress local, int backlog) throws FabricException {
        return TcpListener.listen(local, backlog, false);
    }

    @Override
    public ListeningSocket listenShared(InetSocketAddress local, int backlog) throws FabricException {
        return TcpListener.listen(local, backlog, true);
    }

    @Override
    public LocalIpc localIpc() {
        return new UnixSockets();
    }

    @Override
    public synchronized Verbs verbs() throws FabricException {
        if (verbs == null) {
            verbs = new IbvDevices(LibIbverbs.load());
        }
        return verbs;
    }
}
