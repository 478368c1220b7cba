package dev.hawser;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * A key that both ends of a connection must have; see {@link Option#SECRET}. It admits peers and, unless {@link Option#SECRET_ENCRYPTS} is off, encrypts their data.
 * Immutable, and never shown in any text.
 */
public final class Secret {
    /** No secret: any peer that also has none is admitted. */
    public static final Secret NONE = new Secret(new byte[0]);

    private static final int MIN_BYTES = 16;
    private static final int MAX_BYTES = 4096;
    private static final String ALGORITHM = "HmacSHA256";

    private final byte[] key;

    private Secret(byte[] key) {
        this.key = key;
    }

    /**
     * Uses a copy of the bytes as they are.
     *
     * @throws IllegalArgumentException unless there are 16 to 4,096 of them
     */
    public static Secret of(byte[] key) {
        if (key.length < MIN_BYTES || key.length > MAX_BYTES) {
            throw new IllegalArgumentException("a secret must have " + MIN_BYTES + " to " + MAX_BYTES
                    + " bytes, and this one has " + (key.length > MAX_BYTES ? "more" : key.length)
                    + "; make one with: head -c 32 /dev/urandom | base64");
        }
        return new Secret(key.clone());
    }

    /**
     * Reads a file. What editors add is ignored: a byte order mark, white space at either end, and the CR of a CRLF.
     *
     * @throws IOException if it cannot be read, or what is left is too short or too long
     */
    public static Secret read(Path file) throws IOException {
        byte[] bytes;
        try (java.io.InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(4 * MAX_BYTES);
        } catch (IOException e) {
            throw new IOException("cannot read the secret file " + file + ": " + e, e);
        }
        if (bytes.length >= 2 && (bytes[0] & bytes[1] & 0xfe) == 0xfe && bytes[0] != bytes[1]) {
            bytes = new String(bytes, StandardCharsets.UTF_16).getBytes(StandardCharsets.UTF_8);
        }
        // Latin-1 maps bytes to characters one to one, so a binary key passes through.
        String text = new String(bytes, StandardCharsets.ISO_8859_1).replaceFirst("^\u00ef\u00bb\u00bf", "");
        try {
            return of(
                    text.replace("\r\n", "\n").replaceAll("\\A\\s+|\\s+\\z", "").getBytes(StandardCharsets.ISO_8859_1));
        } catch (IllegalArgumentException e) {
            throw new IOException("the secret file " + file + " is refused: " + e.getMessage(), e);
        }
    }

    /**
     * Returns the HMAC-SHA256 of a message under this secret.
     *
     * @throws IllegalArgumentException for {@link #NONE}
     */
    public byte[] sign(byte[] message) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(key, ALGORITHM));
            return mac.doFinal(message);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM lacks " + ALGORITHM, e);
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Secret secret && MessageDigest.isEqual(key, secret.key);
    }

    /** The hash code reveals nothing about the key. */
    @Override
    public int hashCode() {
        return Boolean.hashCode(key.length == 0);
    }

    @Override
    public String toString() {
        return key.length == 0 ? "none" : "(hidden)";
    }
}
