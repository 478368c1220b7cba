package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.List;

/** A non-blocking TCP socket. Segments are native memory that outlives the call; reads and writes allocate nothing. */
public interface StreamSocket extends Pollable {
    /** Throws if the connection attempt failed. */
    void finishConnect() throws FabricException;

    /** Returns the local address; an IPv4-mapped address is given as IPv4. */
    InetSocketAddress localAddress() throws FabricException;

    InetSocketAddress remoteAddress();

    /** Returns the bytes read, 0 if none are waiting, or -1 at the end of the stream. */
    int read(MemorySegment into, long offset, int length) throws FabricException;

    /** Returns the bytes written, which may be 0. Never raises SIGPIPE. */
    int write(MemorySegment from, long offset, int length) throws FabricException;

    /** Writes two ranges in one gathering write. */
    int write(MemorySegment head, long headOffset, int headLength, MemorySegment body, long bodyOffset, int bodyLength)
            throws FabricException;

    /** Writes native segments in one gathering write. Unlike the other writes, this may allocate. */
    int write(List<MemorySegment> parts) throws FabricException;

    /** Writes the first bytes of {@code head}, and then a range of a file, whose pages the kernel sends without a copy. */
    default int write(MemorySegment head, int headLength, OpenFile file, long position, int length)
            throws FabricException {
        throw new FabricException("sendfile", Errno.ENOSYS);
    }

    /** Asks that the socket count as readable only with this many bytes waiting, or at its end. A read still takes fewer. */
    void setLowWaterMark(int bytes) throws FabricException;

    /** Ends this direction after what has been written. */
    void shutdownOutput() throws FabricException;

    /** Makes the close reset the connection, dropping what is unsent. */
    void resetOnClose() throws FabricException;

    /** Turns on TCP keep-alive, so that the system probes the peer when the connection has long been idle. */
    void keepAlive() throws FabricException;
}
