package dev.hawser.tests.cli;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Files of random bytes, in which no piece equals another. */
final class Noise {
    private Noise() {}

    static Path file(Path folder, int mebibytes) throws IOException {
        Path file = Files.createTempFile(folder, "noise", ".bin");
        byte[] block = new byte[1 << 20];
        new SplittableRandom(mebibytes).nextBytes(block);
        ByteBuffer stamps = ByteBuffer.wrap(block);
        try (OutputStream out = Files.newOutputStream(file)) {
            for (int i = 0; i < mebibytes; i++) {
                // Stamping is much cheaper under emulation than drawing every byte anew.
                for (int at = 0; at < block.length; at += 1024) {
                    stamps.putInt(at, i);
                }
                out.write(block);
            }
        }
        return file;
    }
}
