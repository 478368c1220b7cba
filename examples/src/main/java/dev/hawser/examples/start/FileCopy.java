package dev.hawser.examples.start;

import dev.hawser.Connection;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;

/** A file transfer. A clean end of the stream means that the file is whole, so it needs no length. */
public final class FileCopy {
    private FileCopy() {}

    /** Returns once the receiver's node has all of the file. */
    public static void send(Path file, Connection receiver) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            in.transferTo(Channels.newOutputStream(receiver.asChannel()));
            receiver.close();
        } finally {
            // After a failure, a close would pass a part off as the whole.
            receiver.abort();
        }
    }

    /** Throws if the sender failed or died on the way. */
    public static void receive(Connection sender, Path file) throws IOException {
        try (sender) {
            Files.copy(Channels.newInputStream(sender.asChannel()), file);
        }
    }
}
