package dev.hawser.netty;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.TransportMode;
import dev.hawser.spi.eventloop.EmbeddedNode;
import io.netty.channel.ChannelOption;
import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Hawser's options for one channel. They can be changed until the channel binds or connects. Thread-safe. */
final class Settings {
    /**
     * The default close-timeout of a channel. A closed TCP socket still delivers its bytes after its peer has paused,
     * so this is long enough that a close gives up only on a peer that counts as lost.
     */
    private static final Duration LINGER = Duration.ofMinutes(1);

    private Options chosen = Options.defaults();
    private final boolean server;

    /** Null leaves it to the option {@code plain-tcp}. */
    private @Nullable PlainTcp plain;

    private Duration plainWait = Duration.ofSeconds(1);
    private @Nullable String fixedBecause;

    Settings(boolean server) {
        this.server = server;
    }

    static ChannelOption<?>[] names() {
        return Stream.concat(
                        HawserChannelOption.all().keySet().stream(),
                        Stream.of(HawserChannelOption.PLAIN_TCP, HawserChannelOption.PLAIN_TCP_WAIT))
                .toArray(ChannelOption<?>[]::new);
    }

    /** Returns null if the option is not one of Hawser's. */
    synchronized @Nullable Object get(ChannelOption<?> name) {
        Option<?> option = HawserChannelOption.all().get(name);
        if (option != null) {
            return chosen.get(option);
        }
        return name.equals(HawserChannelOption.PLAIN_TCP)
                ? plain(chosen)
                : name.equals(HawserChannelOption.PLAIN_TCP_WAIT) ? plainWait : null;
    }

    /** Returns false if the option is not one of Hawser's. */
    synchronized boolean set(ChannelOption<?> name, Object value) {
        if (get(name) == null) {
            return false;
        }
        if (fixedBecause != null) {
            throw new IllegalStateException(name + " cannot be set now: " + fixedBecause);
        }
        Option<?> option = HawserChannelOption.all().get(name);
        if (option != null) {
            chosen = chosen.overriddenBy(only(option, value));
        } else if (name.equals(HawserChannelOption.PLAIN_TCP)) {
            plain = (PlainTcp) value;
        } else {
            plainWait = checkWait((Duration) value);
        }
        return true;
    }

    /**
     * Computes the final options, and refuses later changes. The channel's own override {@code implied}, which are
     * derived from Netty's options, and those override the node's.
     */
    synchronized void fix(Options node, Options implied) {
        Options base = node.isSet(Option.CLOSE_TIMEOUT)
                ? node
                : node.toBuilder().set(Option.CLOSE_TIMEOUT, LINGER).build();
        Options all = base.overriddenBy(implied).overriddenBy(chosen);
        if (plain(all) == PlainTcp.ALWAYS && rulesOutPlain(all)) {
            throw new IllegalArgumentException(
                    "plain TCP cannot prove a secret, or use RDMA or shared memory, so it cannot always be used with TLS, or the options secret-file or transport=rdma or shm");
        }
        chosen = all;
        fixedBecause = "the channel is already bound or connected";
    }

    /** Makes this an ordinary client, whatever the options say. */
    synchronized void makeOrdinary() {
        plain = PlainTcp.ALWAYS;
        chosen = chosen.toBuilder()
                .set(Option.SECRET, Secret.NONE)
                .set(Option.TLS, false)
                .set(Option.TRANSPORT, TransportMode.TCP)
                .build();
    }

    synchronized boolean isFixed() {
        return fixedBecause != null;
    }

    synchronized Options options() {
        return chosen;
    }

    /**
     * Returns how long a silent peer is given to show that it speaks Hawser: 0 if plain TCP is always used, and -1 if
     * it never is.
     */
    synchronized long plainPatienceNs() {
        return switch (rulesOutPlain(chosen) ? PlainTcp.NEVER : plain(chosen)) {
            case NEVER -> -1;
            case WHEN_NEEDED -> plainWait.toNanos();
            case ALWAYS -> 0;
        };
    }

    /** Copies a server channel's settings to this child of it, and refuses later changes. */
    synchronized void inherit(Settings parent) {
        synchronized (parent) {
            chosen = parent.chosen;
            plain = parent.plain(chosen);
            plainWait = parent.plainWait;
        }
        fixedBecause = "the client has been greeted already; give it to ServerBootstrap.option, not childOption";
    }

    @SuppressWarnings("unchecked") // A ChannelOption<T> stands for an Option<T>.
    private static <T> Options only(Option<T> option, Object value) {
        Options single = Options.builder().set(option, (T) value).build();
        try {
            return Options.defaults().overriddenBy(single);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "option " + option + " applies to a whole event loop: give it to HawserIoHandler.newFactory", e);
        }
    }

    private PlainTcp plain(Options options) {
        return plain != null
                ? plain
                : switch (options.get(Option.PLAIN_TCP)) {
                    case "never" -> PlainTcp.NEVER;
                    case "when-needed" -> PlainTcp.WHEN_NEEDED;
                    case "always" -> PlainTcp.ALWAYS;
                    default -> server ? PlainTcp.WHEN_NEEDED : PlainTcp.NEVER;
                };
    }

    private static boolean rulesOutPlain(Options options) {
        return EmbeddedNode.isProtected(options)
                || options.get(Option.TRANSPORT) == TransportMode.RDMA
                || options.get(Option.TRANSPORT) == TransportMode.SHM;
    }

    private static Duration checkWait(Duration wait) {
        if (wait.compareTo(Duration.ofMillis(10)) < 0 || wait.compareTo(Duration.ofSeconds(5)) > 0) {
            throw new IllegalArgumentException("PLAIN_TCP_WAIT must be from 10 ms to 5 s, not " + wait);
        }
        return wait;
    }
}
