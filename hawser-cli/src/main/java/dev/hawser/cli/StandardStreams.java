package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Message;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;

/** The two directions of {@code cat}. They bypass {@link System#out}, which hides write errors. */
final class StandardStreams {
    private static final int CHUNK_BYTES = 256 * 1024;

    /** The pause when a descriptor that the parent left non-blocking is not ready. */
    private static final Duration NOT_READY = Duration.ofMillis(1);

    private StandardStreams() {}

    /** Sends standard input as it comes, and returns at its end. */
    static void sendInput(Connection connection) throws IOException, InterruptedException {
        FileChannel input = new FileInputStream(FileDescriptor.in).getChannel();
        ByteBuffer chunk = ByteBuffer.allocateDirect(Math.min(CHUNK_BYTES, connection.maxMessageSize()));
        while (read(input, chunk.clear()) >= 0) {
            if (chunk.flip().hasRemaining()) {
                connection.send(chunk);
            } else {
                Thread.sleep(NOT_READY);
            }
        }
    }

    /** Writes what arrives to standard output, and returns at the clean end of the stream. */
    static void writeOutput(Connection connection) throws IOException, InterruptedException {
        FileChannel output = new FileOutputStream(FileDescriptor.out).getChannel();
        ByteBuffer chunk = ByteBuffer.allocateDirect(CHUNK_BYTES);
        MemorySegment memory = MemorySegment.ofBuffer(chunk);
        while (true) {
            try (Message message = connection.receive()) {
                if (message == null) {
                    break;
                }
                for (int at = 0; at < message.size(); at += CHUNK_BYTES) {
                    int length = Math.min(CHUNK_BYTES, message.size() - at);
                    message.copyTo(at, memory, 0, length);
                    write(output, chunk.clear().limit(length));
                }
            }
        }
        // The reader may be waiting for this end before it ends our input.
        output.close();
    }

    private static int read(FileChannel input, ByteBuffer chunk) throws IOException {
        try {
            return input.read(chunk);
        } catch (IOException e) {
            throw new IOException("cannot read standard input: " + e.getMessage(), e);
        }
    }

    private static void write(FileChannel output, ByteBuffer chunk) throws IOException, InterruptedException {
        try {
            while (chunk.hasRemaining()) {
                if (output.write(chunk) == 0) {
                    Thread.sleep(NOT_READY);
                }
            }
        } catch (IOException e) {
            throw new IOException("cannot write to standard output: " + e.getMessage(), e);
        }
    }
}
