package dev.hawser.testkit.sim;

import dev.hawser.internal.fabric.Aead;
import dev.hawser.testkit.sim.os.World;
import java.security.GeneralSecurityException;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Set;
import javax.crypto.SecretKey;
import org.jspecify.annotations.Nullable;

/** The real cipher, with keys that are renewed after a few frames. Sealing twice with one key and nonce is a violation. */
final class WatchedAead implements Aead {
    private static final long BYTES_PER_KEY = 256 * 1024;

    private final Aead real;
    private final World world;
    private final Set<String> nonces = new HashSet<>();
    private @Nullable SecretKey present;
    private long sealed;

    WatchedAead(Aead real, World world) {
        this.real = real;
        this.world = world;
    }

    @Override
    public long bytesPerKey() {
        return BYTES_PER_KEY;
    }

    @Override
    public void seal(SecretKey key, byte[] nonce, byte[] plain, int length, byte[] to) throws GeneralSecurityException {
        if (!key.equals(present)) {
            present = key;
            sealed = 0;
            nonces.clear();
            if (!world.isNewKey(HexFormat.of().formatHex(key.getEncoded()))) {
                world.violation("a cipher", "seals with a key that was used before");
            }
        }
        if (!nonces.add(HexFormat.of().formatHex(nonce)) || sealed > BYTES_PER_KEY) {
            world.violation("a cipher", "repeats a nonce, or keeps its key for too long");
        }
        sealed += length;
        real.seal(key, nonce, plain, length, to);
    }

    @Override
    public void open(SecretKey key, byte[] nonce, byte[] from, int length, byte[] plain)
            throws GeneralSecurityException {
        real.open(key, nonce, from, length, plain);
    }
}
