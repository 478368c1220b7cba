package dev.hawser.netty;

import dev.hawser.Option;
import io.netty.channel.ChannelOption;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Hawser's settings as channel options. Set them before a channel binds or connects. Give a server's options to
 * {@code ServerBootstrap.option}, not {@code childOption}, since the server's handshake with a client begins before the
 * child channel exists.
 *
 * <p>Setting one later, or on a child, throws {@link IllegalStateException}. A value out of range, or a change to an
 * option of the whole node, throws {@link IllegalArgumentException}.
 */
public final class HawserChannelOption {
    private static final Map<ChannelOption<?>, Option<?>> OPTIONS =
            Option.all().stream().collect(Collectors.toUnmodifiableMap(HawserChannelOption::of, option -> option));

    /** Whether peers that do not speak Hawser are served. It overrides {@link Option#PLAIN_TCP}, by whose default a server serves them and a client does not. */
    public static final ChannelOption<PlainTcp> PLAIN_TCP =
            ChannelOption.valueOf(HawserChannelOption.class, "PLAIN_TCP");

    /**
     * Under {@link PlainTcp#WHEN_NEEDED}, how long a peer may stay silent: from 10 ms to 5 s, and 1 s by default. After
     * that time, a server treats a silent client as a plain TCP client. A client shuts down its output, to make a
     * silent server show whether it speaks Hawser.
     */
    public static final ChannelOption<Duration> PLAIN_TCP_WAIT =
            ChannelOption.valueOf(HawserChannelOption.class, "PLAIN_TCP_WAIT");

    private HawserChannelOption() {}

    /**
     * Returns the channel option that stands for one of Hawser's options. Give options that apply to a whole node to
     * {@link HawserIoHandler#newFactory(Options)} instead.
     */
    public static <T> ChannelOption<T> of(Option<T> option) {
        return ChannelOption.valueOf(HawserChannelOption.class, option.name());
    }

    static Map<ChannelOption<?>, Option<?>> all() {
        return OPTIONS;
    }
}
