package dev.hawser.tests.support;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Random bytes that are the same in every run. */
public final class Noise {
    private Noise() {}

    public static byte[] bytes(int size, long seed) {
        byte[] bytes = new byte[size];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    /** Returns a new file in which no piece equals another. */
    public static Path file(Path folder, int mebibytes) throws IOException {
        Path file = Files.createTempFile(folder, "noise", ".bin");
        byte[] block = bytes(1 << 20, mebibytes);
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
