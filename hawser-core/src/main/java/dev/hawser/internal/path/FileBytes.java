package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OpenFile;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.owner.HandleOwner;

/** The bytes of a chunk from {@link #start} on, which still lie in a file. The file closes with the last reference. Runs on the loop, once it is in a log. */
public final class FileBytes {
    /** The most bytes of the chunk that may come before them. */
    public static final int MAX_START = 4096;

    final int start;

    private final HandleOwner<OpenFile> file;
    private final long position;
    private int references = 1;

    public FileBytes(HandleOwner<OpenFile> file, long position, int start) {
        this.file = file;
        this.position = position;
        this.start = start;
    }

    /** Reads those of the bytes that belong before {@code end} into their chunk. */
    public void fill(Chunk chunk, int end) throws FabricException {
        file().read(chunk.memory(), start, end - start, position);
    }

    public void release() {
        if (--references == 0) {
            file.close();
        }
    }

    void retain() {
        references++;
    }

    OpenFile file() {
        return file.handle();
    }

    /** Converts an offset in the chunk to a position in the file. */
    long positionOf(int offset) {
        return position + offset - start;
    }
}
