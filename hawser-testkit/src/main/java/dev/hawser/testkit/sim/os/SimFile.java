package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OpenFile;
import java.io.EOFException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** A real file, which a simulated process holds open. */
public final class SimFile extends SimHandle implements OpenFile {
    private final Path path;
    private final RandomAccessFile file;

    private SimFile(SimProcess process, Path path, RandomAccessFile file) {
        super(process, Kind.FILE);
        this.path = path;
        this.file = file;
    }

    /** Fails unless the file has at least {@code length} bytes. */
    public static SimFile open(SimProcess process, Path path, long length) throws FabricException {
        process.enter(Call.OPEN_FILE);
        try {
            if (Files.size(path) < length) {
                throw OpenFile.truncated("sendfile", path);
            }
            return new SimFile(process, path, new RandomAccessFile(path.toFile(), "r"));
        } catch (IOException | UnsupportedOperationException _) {
            throw new FabricException("open", Errno.ENOENT);
        }
    }

    @Override
    public void read(MemorySegment into, long offset, int length, long position) throws FabricException {
        enter(Call.READ_FILE);
        byte[] bytes = new byte[length];
        try {
            file.seek(position);
            file.readFully(bytes);
        } catch (EOFException _) {
            throw OpenFile.truncated("pread", path);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        MemorySegment.copy(MemorySegment.ofArray(bytes), 0, into, offset, length);
    }

    @Override
    protected void release() {
        try {
            file.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
