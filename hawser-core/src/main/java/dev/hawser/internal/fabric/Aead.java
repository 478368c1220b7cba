package dev.hawser.internal.fabric;

import java.security.GeneralSecurityException;
import javax.crypto.SecretKey;

/** One direction's cipher, for one thread. It is part of the fabric so that the simulator can watch every key and nonce. */
public interface Aead {
    int NONCE_BYTES = 12;
    int TAG_BYTES = 16;

    /** Returns how many bytes one key may seal. */
    long bytesPerKey();

    /** Writes {@code length} bytes of ciphertext, and then the tag. */
    void seal(SecretKey key, byte[] nonce, byte[] plain, int length, byte[] sealed) throws GeneralSecurityException;

    /** {@code length} includes the tag. If this throws, {@code plain} must not be used. */
    void open(SecretKey key, byte[] nonce, byte[] sealed, int length, byte[] plain) throws GeneralSecurityException;
}
