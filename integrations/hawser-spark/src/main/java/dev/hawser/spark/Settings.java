package dev.hawser.spark;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.TransportMode;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkConf;
import scala.Tuple2;

/** Makes an executor's options from Spark's settings. */
final class Settings {
    private static final String PREFIX = "spark.hawser.";

    private Settings() {}

    /** Fails in the driver, once and in the user's sight, for what would fail in every executor. */
    static void check(SparkConf conf) {
        Options given = given(conf, false);
        boolean encrypts = conf.getBoolean("spark.network.crypto.enabled", false)
                || conf.getBoolean("spark.authenticate.enableSaslEncryption", false)
                || conf.getBoolean("spark.ssl.rpc.enabled", false);
        if (encrypts && !given.get(Option.SECRET_ENCRYPTS)) {
            throw new IllegalArgumentException(PREFIX + Option.SECRET_ENCRYPTS
                    + "=false would undo Spark's network encryption: remove one of the two");
        }
    }

    /** @param token the application's own random bytes, which come from its driver */
    static Options options(SparkConf conf, String executor, byte[] token, org.apache.spark.SecurityManager security) {
        Options given = given(conf, true).resolved();
        Secret own = given.get(Option.SECRET);
        // The token keeps applications apart. It may have crossed in the clear, which the other two never do.
        byte[] key = Secret.of(token)
                .sign(Objects.requireNonNullElse(security.getSecretKey(), "").getBytes(StandardCharsets.UTF_8));
        boolean encrypts = security.isEncryptionEnabled()
                || security.isSslRpcEnabled()
                || (given.get(Option.SECRET_ENCRYPTS)
                        && (given.isSet(Option.SECRET_ENCRYPTS) || given.isSet(Option.SECRET)));
        Options.Builder options = given.toBuilder()
                .set(Option.NAME, executor)
                .set(Option.SECRET, Secret.of(own.equals(Secret.NONE) ? key : own.sign(key)))
                .set(Option.SECRET_ENCRYPTS, encrypts);
        defaults(conf).forEach((option, value) -> {
            if (!given.isSet(option)) {
                options.set(option.name(), value);
            }
        });
        return options.build();
    }

    /** Returns whether the user asked for something that Spark's own transport would not give. */
    static boolean demandsHawser(SparkConf conf) {
        Options given = given(conf, true).resolved();
        return given.get(Option.TRANSPORT) == TransportMode.RDMA
                || given.get(Option.TRANSPORT) == TransportMode.SHM
                || hasOwnKeys(given)
                || (given.isSet(Option.SECRET_ENCRYPTS) && given.get(Option.SECRET_ENCRYPTS));
    }

    /**
     * Returns whether Hawser's key would be weaker than Spark's TLS. Without authentication the driver gives its token to anyone, who could then read what was recorded.
     */
    static boolean wouldWeakenTls(SparkConf conf) {
        return conf.getBoolean("spark.ssl.rpc.enabled", false)
                && !conf.getBoolean("spark.authenticate", false)
                && !hasOwnKeys(given(conf, true).resolved());
    }

    private static boolean hasOwnKeys(Options given) {
        return given.get(Option.TLS) || !given.get(Option.SECRET).equals(Secret.NONE);
    }

    /** The README gives the reasons. */
    static Map<Option<?>, String> defaults(SparkConf conf) {
        long pinned = Math.clamp(Runtime.getRuntime().maxMemory() / 32, 64 << 20, 1 << 30);
        Map<Option<?>, String> defaults = new HashMap<>(Map.of(
                Option.WAIT,
                "sleep",
                Option.MEMORY_LIMIT,
                "128 MiB",
                Option.PINNED_LIMIT,
                "" + pinned,
                Option.SEND_QUEUE,
                "16 MiB",
                Option.MAX_MESSAGE_SIZE,
                "1 MiB"));
        if (demandsHawser(conf)) {
            String patience = Math.clamp(conf.getTimeAsSeconds("spark.network.timeout", "120s"), 20, 3600) + "s";
            defaults.putAll(Map.of(Option.PEER_TIMEOUT, patience, Option.HANDSHAKE_TIMEOUT, patience));
        }
        return defaults;
    }

    /** @param readFiles false in the driver, whose host need not have the executors' files */
    private static Options given(SparkConf conf, boolean readFiles) {
        Options.Builder options = Options.builder();
        for (Tuple2<String, String> setting : conf.getAllWithPrefix(PREFIX)) {
            // Spark's own settings are written peerTimeout or peer.timeout.
            String name =
                    setting._1().replaceAll("(?<=[a-z])(?=[A-Z])|[._]", "-").toLowerCase(Locale.ROOT);
            try {
                if (readFiles || !name.equals(Option.SECRET.name())) {
                    options.set(name, setting._2());
                }
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("the setting " + PREFIX + setting._1() + ": " + e.getMessage(), e);
            }
        }
        return options.build();
    }
}
