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
    static final int CHUNK_BYTES = 256 * 1024;

    /** The pause when a descriptor that the parent left non-blocking is not ready. */
    private static final Duration NOT_READY = Duration.ofMillis(1);

    private static final FileChannel INPUT = new FileInputStream(FileDescriptor.in).getChannel();
    private static final FileChannel OUTPUT = new FileOutputStream(FileDescriptor.out).getChannel();

    private StandardStreams() {}

    static IOException cutShort() {
        return new IOException("the peer closed the connection before standard input had ended");
    }

    /** Sends standard input as it comes, and returns at its end. */
    static void sendInput(Connection connection) throws IOException, InterruptedException {
        ByteBuffer chunk = ByteBuffer.allocateDirect(Math.min(CHUNK_BYTES, connection.maxMessageSize()));
        while (read(chunk.clear())) {
            connection.send(chunk.flip());
        }
    }

    /** Writes what arrives to standard output, and returns at the clean end of the stream. */
    static void writeOutput(Connection connection) throws IOException, InterruptedException {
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
                    write(chunk.clear().limit(length));
                }
            }
        }
        // The process that reads standard output may wait for end-of-file there before it closes this process's input.
        OUTPUT.close();
    }

    /** Reads at least one byte, or returns false at the end. */
    static boolean read(ByteBuffer chunk) throws IOException, InterruptedException {
        try {
            int count;
            while ((count = INPUT.read(chunk)) == 0) {
                Thread.sleep(NOT_READY);
            }
            return count > 0;
        } catch (IOException e) {
            throw new IOException("cannot read standard input: " + e.getMessage(), e);
        }
    }

    static void write(ByteBuffer chunk) throws IOException, InterruptedException {
        try {
            while (chunk.hasRemaining()) {
                if (OUTPUT.write(chunk) == 0) {
                    Thread.sleep(NOT_READY);
                }
            }
        } catch (IOException e) {
            throw new IOException("cannot write to standard output: " + e.getMessage(), e);
        }
    }
}
