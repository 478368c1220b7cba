package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OpenFile;
import java.lang.foreign.MemorySegment;
import java.nio.charset.Charset;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Semaphore;

/** A file's descriptor, for {@code sendfile}. */
final class LinuxFile implements OpenFile {
    /** Each queued message holds one, so slow peers could otherwise use up the process's descriptors. */
    private static final Semaphore ALLOWED = new Semaphore(256);

    /** The kernel cuts a longer {@code readahead} down to the device's setting, which is this by default. */
    private static final int READAHEAD_STEP = 128 * 1024;

    private static final Charset NAMES = Charset.forName(System.getProperty("native.encoding"));

    private final Path path;
    private boolean counted;
    private int fd = Descriptor.CLOSED;

    private LinuxFile(Path path) {
        this.path = path;
    }

    static LinuxFile open(Path path, long position, int length, boolean mayWait) throws FabricException {
        if (!path.getFileSystem().equals(FileSystems.getDefault())) {
            throw new FabricException("open", Errno.ENOSYS);
        }
        LinuxFile file = new LinuxFile(path);
        try {
            file.counted = ALLOWED.tryAcquire();
            if (!file.counted) {
                throw new FabricException("open", Errno.EMFILE);
            }
            file.fd = open(path.toAbsolutePath().toString(), mayWait);
            if (!file.isCached(position, length)) {
                if (!mayWait) {
                    throw new FabricException("open", Errno.EAGAIN);
                }
                file.load(position, length);
            }
            return file;
        } catch (Throwable e) {
            file.close();
            throw e;
        }
    }

    /** Returns how many bytes the target took, or -1 with the error in {@code scratch}. {@code word} is the address of 8 spare bytes. */
    int sendTo(int target, long position, int length, Scratch scratch, long word) throws FabricException {
        Raw.LONG.set(word, position);
        int count = (int) scratch.call(LibC.SENDFILE, target, openFd(), word, length);
        if (count == 0) {
            throw OpenFile.truncated("sendfile", path);
        }
        return count;
    }

    @Override
    public void read(MemorySegment into, long offset, int length, long position) throws FabricException {
        long address = into.address() + Objects.checkFromIndexSize(offset, length, into.byteSize());
        try (Scratch scratch = new Scratch(0)) {
            read(scratch, into, address, length, position);
        }
    }

    @Override
    public void close() {
        if (fd != Descriptor.CLOSED) {
            LibC.CLOSE.call(fd);
            fd = Descriptor.CLOSED;
        }
        if (counted) {
            counted = false;
            ALLOWED.release();
        }
    }

    /** Tries a byte of each step, without waiting. The kernel reads and evicts long runs of pages, so those stand for the rest. */
    private boolean isCached(long position, int length) throws FabricException {
        try (Scratch scratch = new Scratch(Abi.Iovec.SIZE + 1)) {
            Abi.Iovec.BASE.set(scratch.address, scratch.address + Abi.Iovec.SIZE);
            Abi.Iovec.LEN.set(scratch.address, 1);
            NativeFunction read = LibC.PREADV2;
            boolean cached = read != null;
            for (int at = length - 1; read != null && cached && at > -READAHEAD_STEP; at -= READAHEAD_STEP) {
                cached = scratch.call(read, fd, scratch.address, 1, position + Math.max(0, at), Abi.RWF_NOWAIT, 0) == 1;
            }
            return cached;
        }
    }

    /** {@code readahead} starts the reads of missing pages, and reading a byte of each step then waits for them. */
    private void load(long position, int length) throws FabricException {
        try (Scratch scratch = new Scratch(1)) {
            for (int at = 0; at < length; at += READAHEAD_STEP) {
                scratch.checked(LibC.READAHEAD, fd, position + at, Math.min(READAHEAD_STEP, length - at));
            }
            for (int at = length - 1; at >= 0; at -= READAHEAD_STEP) {
                read(scratch, Raw.ALL, scratch.address, 1, position + at);
            }
        }
    }

    private void read(Scratch scratch, MemorySegment held, long address, int length, long position)
            throws FabricException {
        for (long done = 0; done < length; ) {
            long count = scratch.callHolding(
                    LibC.PREAD, openFd(), address + done, length - done, position + done, held, MemorySegment.NULL);
            if (count == 0) {
                throw OpenFile.truncated("pread", path);
            } else if (count < 0 && scratch.errno() != Errno.EINTR) {
                throw scratch.failure(LibC.PREAD);
            }
            done += Math.max(0, count);
        }
    }

    /** Before Linux 5.12 it fails unless it may wait. */
    private static int open(String name, boolean mayWait) throws FabricException {
        byte[] bytes = name.getBytes(NAMES);
        int flags = Abi.O_RDONLY | Abi.O_CLOEXEC;
        try (Scratch scratch = new Scratch(Abi.OpenHow.SIZE + bytes.length + 1L)) {
            long text = scratch.address + Abi.OpenHow.SIZE;
            MemorySegment.copy(MemorySegment.ofArray(bytes), 0, Raw.ALL, text, bytes.length);
            if (mayWait) {
                return scratch.checked(LibC.OPEN, text, flags, 0);
            }
            Abi.OpenHow.FLAGS.set(scratch.address, flags | Abi.O_NONBLOCK);
            Abi.OpenHow.RESOLVE.set(scratch.address, Abi.RESOLVE_CACHED);
            return scratch.checked(
                    LibC.SYSCALL, Abi.SYS_openat2, Abi.AT_FDCWD, text, scratch.address, Abi.OpenHow.SIZE);
        }
    }

    private int openFd() throws FabricException {
        if (fd == Descriptor.CLOSED) {
            throw Descriptor.closed("read " + path);
        }
        return fd;
    }
}
