package dev.hawser.internal.seal;

import dev.hawser.internal.fabric.Fabric;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import javax.crypto.KDF;
import javax.crypto.Mac;
import javax.crypto.spec.HKDFParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** A key from which others derive, by HKDF-SHA256. Immutable, and never shown in any text. */
public final class Keys {
    public static final int BYTES = 32;

    private static volatile boolean warm;

    private final byte[] key;

    private Keys(byte[] key) {
        this.key = key;
    }

    /** Returns a connection's key, from the hash of its hellos and what only its two ends know. */
    public static Keys extract(byte[] transcript, byte[] material) {
        try {
            return new Keys(hkdf().deriveData(HKDFParameterSpec.ofExtract()
                    .addSalt(transcript)
                    .addIKM(material)
                    .extractOnly()));
        } catch (GeneralSecurityException e) {
            throw missing(e);
        }
    }

    /** Each hello begins with its length, so no other pair has the same bytes. */
    public static byte[] transcript(byte[] clientHello, byte[] serverHello) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(clientHello);
            return digest.digest(serverHello);
        } catch (GeneralSecurityException e) {
            throw missing(e);
        }
    }

    /** Has the JDK load its providers, which takes too long for a loop. */
    public static void warmUp(Fabric fabric) {
        if (!warm) {
            try {
                byte[] zeros = new byte[BYTES];
                var _ = extract(zeros, zeros).sign(zeros);
                var _ = fabric.newAead();
                warm = true;
            } catch (GeneralSecurityException e) {
                throw missing(e);
            }
        }
    }

    /** Returns the key of a socket, whose handshake had that transcript. */
    public Keys ofSocket(byte[] transcript) {
        return derive("socket", transcript);
    }

    /** Returns the key of a queue pair. A rail's attempts never repeat. */
    public Keys ofRail(int rail, int attempt) {
        return derive(
                "rail",
                ByteBuffer.allocate(2 * Integer.BYTES)
                        .putInt(rail)
                        .putInt(attempt)
                        .array());
    }

    /** Returns the MAC of a message, by which a replacement socket proves that it has this key. */
    public byte[] sign(byte[] message) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(expand("resume", new byte[0], BYTES), "HmacSHA256"));
            return mac.doFinal(message);
        } catch (GeneralSecurityException e) {
            throw missing(e);
        }
    }

    Keys derive(String label, byte[] context) {
        return new Keys(expand(label, context, BYTES));
    }

    byte[] expand(String label, byte[] context, int length) {
        byte[] name = ("hawser " + label + '\0').getBytes(StandardCharsets.US_ASCII);
        byte[] info = ByteBuffer.allocate(name.length + context.length)
                .put(name)
                .put(context)
                .array();
        try {
            return hkdf().deriveData(HKDFParameterSpec.expandOnly(new SecretKeySpec(key, "Generic"), info, length));
        } catch (GeneralSecurityException e) {
            throw missing(e);
        }
    }

    static IllegalStateException missing(GeneralSecurityException cause) {
        return new IllegalStateException("this JVM's SHA-256, HKDF or AES-GCM does not work", cause);
    }

    private static KDF hkdf() throws GeneralSecurityException {
        return KDF.getInstance("HKDF-SHA256");
    }
}
