package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.path.FileBytes;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Sends a head and a range of a file as one message. For a plain socket the range stays in the file. Its room in the log is taken all the same, and is filled only if another path needs the bytes. Any thread may use it.
 */
final class FileMessages {
    private FileMessages() {}

    static void copy(Stream stream, MemorySegment head, FileChannel file, long position, int size)
            throws IOException, InterruptedException {
        int start = (int) head.byteSize();
        try (SendBuffer buffer = stream.acquire(start + size)) {
            buffer.put(0, head, 0, start);
            for (ByteBuffer bytes = buffer.segment().asSlice(start).asByteBuffer(); bytes.hasRemaining(); ) {
                if (file.read(bytes, position + bytes.position()) < 0) {
                    throw new EOFException("the file has " + file.size() + " bytes, so it ends within the " + size
                            + " from " + position);
                }
            }
            buffer.send(start + size);
        }
    }

    /** Returns false, having done nothing, if the range has to be {@linkplain #copy copied}. That also reports what is wrong with a file. */
    static boolean tryInPlace(StreamState stream, MemorySegment head, Path path, long position, int size)
            throws HawserException, InterruptedException {
        if (!suits(stream, head, size)) {
            return false;
        }
        SendLog log = stream.messages;
        LogSegment room = stream.whenRoom(log, mode -> log.admission.takeSegment(startOf(head) + size, mode));
        return add(stream, room, head, path, position, size, true);
    }

    /** Like {@link #tryInPlace}, and also returns false if it would wait for room or for the disk. */
    static boolean tryAtOnce(StreamState stream, MemorySegment head, Path path, long position, int size)
            throws HawserException {
        stream.messages.checkOpen();
        LogSegment room = suits(stream, head, size)
                ? stream.messages.admission.takeSegment(startOf(head) + size, SendAdmission.Mode.TRY)
                : null;
        return room != null && add(stream, room, head, path, position, size, false);
    }

    private static boolean suits(StreamState stream, MemorySegment head, int size) {
        return size >= Frames.MAX_DATA && startOf(head) <= FileBytes.MAX_START && stream.streams.sendsFiles();
    }

    /** Returns where the range begins in its record. */
    private static int startOf(MemorySegment head) {
        return Records.HEADER + (int) head.byteSize();
    }

    /** Takes over the segment, and returns false if the file does not open. */
    private static boolean add(
            StreamState stream,
            LogSegment segment,
            MemorySegment head,
            Path path,
            long position,
            int size,
            boolean mayWait)
            throws HawserException {
        SendLog log = stream.messages;
        int start = startOf(head);
        FileBytes bytes = null;
        boolean linked = false;
        try {
            bytes = open(stream, path, position, size, start, mayWait);
            if (bytes == null) {
                return false;
            }
            int payload = start + size - Records.HEADER;
            segment.memory.set(Bytes.LONG, 0, Records.unpaddedHeader(payload, Records.PLAIN));
            Copies.copy(head, 0, segment.memory, Records.HEADER, head.byteSize());
            log.writeSegment(segment.endingIn(bytes, start + size), payload);
            linked = true;
            return true;
        } catch (IllegalStateException e) {
            // The node may have closed meanwhile, and freed the buffer.
            log.checkOpen();
            throw e;
        } finally {
            if (!linked) {
                log.admission.free(segment);
                if (bytes != null) {
                    bytes.release();
                }
            }
        }
    }

    private static @Nullable FileBytes open(
            StreamState stream, Path path, long position, int size, int start, boolean mayWait) {
        Fabric fabric = stream.context.loop().fabric();
        try {
            return new FileBytes(
                    HandleOwner.open(
                            stream.context.owner(),
                            "file",
                            path.toString(),
                            () -> fabric.openFile(path, position, size, mayWait)),
                    position,
                    start);
        } catch (FabricException _) {
            return null;
        }
    }
}
