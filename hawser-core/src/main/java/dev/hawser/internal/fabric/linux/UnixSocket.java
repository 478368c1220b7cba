package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.SharedMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/** A connected Unix socket. */
final class UnixSocket implements LocalSocket, Descriptor {
    // The scratch memory holds a msghdr, its iovec, a control message, and the bytes.
    private static final int IOVEC = Abi.Msghdr.SIZE;
    private static final int CONTROL = IOVEC + Abi.Iovec.SIZE;
    private static final int BYTES = CONTROL + Abi.Cmsghdr.SIZE + Long.BYTES;

    /** A control message with one descriptor. Given no more room than this, the kernel closes any further ones. */
    private static final int CONTROL_LENGTH = Abi.Cmsghdr.SIZE + Integer.BYTES;

    private final Scratch scratch;
    private final boolean sameUser;
    private int fd;
    private int received = CLOSED;

    private UnixSocket(int fd, boolean sameUser) throws FabricException {
        this.fd = fd;
        this.sameUser = sameUser;
        scratch = new Scratch(BYTES + MAX_BYTES);
        Abi.Msghdr.IOV.set(scratch.address, scratch.address + IOVEC);
        Abi.Msghdr.IOVLEN.set(scratch.address, 1);
        Abi.Msghdr.CONTROL.set(scratch.address, scratch.address + CONTROL);
        Abi.Iovec.BASE.set(scratch.address + IOVEC, scratch.address + BYTES);
    }

    /** Takes over the descriptor, even if it throws. */
    static UnixSocket adopt(int fd) throws FabricException {
        try (Scratch credentials = new Scratch(Abi.Ucred.SIZE + Integer.BYTES)) {
            long length = credentials.address + Abi.Ucred.SIZE;
            Raw.INT.set(length, Abi.Ucred.SIZE);
            credentials.checked(LibC.GETSOCKOPT, fd, Abi.SOL_SOCKET, Abi.SO_PEERCRED, credentials.address, length);
            return new UnixSocket(fd, Abi.Ucred.UID.get(credentials.address) == (int) LibC.GETEUID.call(0));
        } catch (FabricException | RuntimeException | Error e) {
            LibC.CLOSE.call(fd);
            throw e;
        }
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public boolean isSameUser() {
        return sameUser;
    }

    @Override
    public void send(byte[] note, SharedMemory memory) throws FabricException {
        long control = prepare("sendmsg", note.length);
        MemorySegment.copy(note, 0, Raw.ALL, ValueLayout.JAVA_BYTE, scratch.address + BYTES, note.length);
        Abi.Cmsghdr.LEN.set(control, CONTROL_LENGTH);
        Abi.Cmsghdr.LEVEL.set(control, Abi.SOL_SOCKET);
        Abi.Cmsghdr.KIND.set(control, Abi.SCM_RIGHTS);
        Raw.INT.set(control + Abi.Cmsghdr.SIZE, ((Memfd) memory).fd());
        scratch.checked(LibC.SENDMSG, fd, scratch.address, Abi.MSG_NOSIGNAL);
    }

    @Override
    public void wakePeer() {
        if (fd != CLOSED) {
            var _ = scratch.io(LibC.SEND, fd, scratch.address + BYTES, 1, Abi.MSG_NOSIGNAL);
        }
    }

    @Override
    public int read(byte[] into) throws FabricException {
        long control = prepare("recvmsg", into.length);
        int count = scratch.io(LibC.RECVMSG, fd, scratch.address, Abi.MSG_CMSG_CLOEXEC, 0);
        if (count < 0 && !scratch.wouldBlock() && scratch.errno() != Errno.ECONNRESET) {
            throw scratch.failure(LibC.RECVMSG);
        }
        if (count <= 0) {
            return count < 0 && scratch.wouldBlock() ? 0 : -1;
        }
        if (Abi.Msghdr.CONTROLLEN.get(scratch.address) >= CONTROL_LENGTH
                && Abi.Cmsghdr.LEVEL.get(control) == Abi.SOL_SOCKET
                && Abi.Cmsghdr.KIND.get(control) == Abi.SCM_RIGHTS) {
            dropReceived();
            received = Raw.INT.get(control + Abi.Cmsghdr.SIZE);
        }
        MemorySegment.copy(Raw.ALL, ValueLayout.JAVA_BYTE, scratch.address + BYTES, into, 0, count);
        return count;
    }

    @Override
    public boolean hasReceived() {
        return received != CLOSED;
    }

    @Override
    public Memory mapReceived(int bytes) throws FabricException {
        if (received == CLOSED) {
            // The kernel drops a descriptor for which the process has no room.
            throw new FabricException("receive the peer's memory", Errno.EMFILE);
        }
        try {
            return Memfd.mapPeers(received, bytes);
        } finally {
            dropReceived();
        }
    }

    @Override
    public void dropReceived() {
        if (received != CLOSED) {
            LibC.CLOSE.call(received);
            received = CLOSED;
        }
    }

    @Override
    public void close() {
        if (fd != CLOSED) {
            dropReceived();
            LibC.CLOSE.call(fd);
            fd = CLOSED;
            scratch.close();
        }
    }

    /** Sets the lengths in the msghdr, and returns the address of its control message. */
    private long prepare(String call, int length) throws FabricException {
        if (fd == CLOSED) {
            throw Descriptor.closed(call);
        }
        Abi.Iovec.LEN.set(scratch.address + IOVEC, Objects.checkIndex(length, MAX_BYTES + 1));
        Abi.Msghdr.CONTROLLEN.set(scratch.address, CONTROL_LENGTH);
        return scratch.address + CONTROL;
    }
}
