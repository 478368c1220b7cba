package dev.hawser.internal.fabric;

import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;

/** The JDK's AES-GCM. It works on arrays, where it is half as fast again as on direct buffers. */
final class AesGcm implements Aead {
    /** RFC 8446, section 5.5, allows over 20 times as much. */
    private static final long BYTES_PER_KEY = 16L << 30;

    private final Cipher cipher;

    AesGcm() throws GeneralSecurityException {
        cipher = Cipher.getInstance("AES/GCM/NoPadding");
    }

    @Override
    public long bytesPerKey() {
        return BYTES_PER_KEY;
    }

    @Override
    public void seal(SecretKey key, byte[] nonce, byte[] plain, int length, byte[] sealed)
            throws GeneralSecurityException {
        cipher.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, nonce));
        cipher.doFinal(plain, 0, length, sealed, 0);
    }

    @Override
    public void open(SecretKey key, byte[] nonce, byte[] sealed, int length, byte[] plain)
            throws GeneralSecurityException {
        cipher.init(Cipher.DECRYPT_MODE, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, nonce));
        cipher.doFinal(sealed, 0, length, plain, 0);
    }
}
