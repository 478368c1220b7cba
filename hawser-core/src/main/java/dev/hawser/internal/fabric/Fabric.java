package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One host, as the engine sees it. */
public interface Fabric {
    int HUGE_PAGE = 2 << 20;

    /** Returns a monotonic time that is never negative. */
    long nanoTime();

    /** Fills {@code bytes} with values that a peer cannot predict. */
    void randomBytes(byte[] bytes);

    /** Returns eight bytes of {@link #randomBytes} as a number. */
    default long randomLong() {
        byte[] bytes = new byte[Long.BYTES];
        randomBytes(bytes);
        return ByteBuffer.wrap(bytes).getLong();
    }

    default Aead newAead() throws GeneralSecurityException {
        return new AesGcm();
    }

    /** Returns how many CPUs this process may use. */
    int processors();

    /** Binds the calling thread to one CPU. The calls that it offloads may still run on any. */
    void bindThread(int cpu) throws FabricException;

    /**
     * Runs a blocking call on another thread. While no new thread can be started, such calls share the
     * {@link StandbyThread}.
     */
    void offload(Runnable blockingCall);

    /**
     * Like {@link #offload}, for a call that may block for long, as {@link #resolve} does. If no thread can be started,
     * it fails with EAGAIN rather than share one.
     */
    void offloadAlone(Runnable blockingCall) throws FabricException;

    /** Looks up a host name, and returns at least one address. Blocks: call it through {@link #offloadAlone}. */
    List<InetAddress> resolve(String host) throws FabricException;

    /** Returns the local address that the routing table gives for reaching {@code remote}. It sends nothing. */
    InetAddress sourceFor(InetAddress remote) throws FabricException;

    /** Returns the interface that has the local address, if one has. */
    Optional<NetInterface> interfaceOf(InetAddress address);

    /** Allocates zeroed, page-aligned memory that any thread may use. */
    Memory allocate(long bytes) throws FabricException;

    /**
     * Like {@link #allocate}, for a multiple of {@link #HUGE_PAGE}. It asks for huge pages, on {@code numaNode} unless
     * that is negative. The system may give neither.
     */
    Memory allocateHuge(long bytes, int numaNode) throws FabricException;

    /**
     * Keeps the arena of an application's native segment from closing until the handle is closed: meanwhile its close
     * throws {@link IllegalStateException}. Any thread may close the handle, and the arena can be closed once that has
     * returned. The segment must be accessible to every thread. Fails with EFAULT if the arena is closed already.
     */
    Handle hold(MemorySegment memory) throws FabricException;

    /** Returns the size of a page, which is the unit in which the kernel counts pinned memory. */
    default int pageSize() {
        return 4096;
    }

    /** Returns how many bytes this process may pin, or {@link Long#MAX_VALUE} if nothing limits it. */
    long memlockLimit();

    /**
     * Opens a file for sockets to send from, and waits until a range of it is in the page cache, so that a loop will not wait for the disk. Any thread may call it. It also fails where that range can only be read in the ordinary way.
     *
     * @param mayWait false to fail instead of waiting
     */
    default OpenFile openFile(Path file, long position, int length, boolean mayWait) throws FabricException {
        throw new FabricException("send from a file", Errno.ENOSYS);
    }

    Poller openPoller() throws FabricException;

    /**
     * Starts a TCP connection with Nagle's algorithm off. The socket becomes writable when the attempt has ended, and
     * {@link StreamSocket#finishConnect} then tells how. The local port may be 0.
     */
    StreamSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException;

    /**
     * Listens, with SO_REUSEADDR. The IPv6 wildcard also takes IPv4, and falls back to the IPv4 wildcard where IPv6
     * is absent.
     */
    ListeningSocket listen(InetSocketAddress local, int backlog) throws FabricException;

    /** Like {@link #listen}, with SO_REUSEPORT too. */
    default ListeningSocket listenShared(InetSocketAddress local, int backlog) throws FabricException {
        throw new FabricException("share a port", Errno.ENOSYS);
    }

    /** Returns the means to share memory with other processes. The exception says why this host has none. */
    LocalIpc localIpc() throws FabricException;

    /** Loads the RDMA library on first use. The exception says why this host has none. */
    Verbs verbs() throws FabricException;
}
