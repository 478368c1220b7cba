package dev.hawser.netty;

import dev.hawser.Option;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannel;
import io.netty.util.internal.logging.InternalLogger;
import io.netty.util.internal.logging.InternalLoggerFactory;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The configuration that client and server channels share: Hawser's settings, and Netty's socket options. Each of those is translated to one of Hawser's, or needs no action, or is refused.
 */
abstract class SocketOptionsConfig extends DefaultChannelConfig {
    private static final InternalLogger LOG = InternalLoggerFactory.getInstance(HawserChannel.class);
    private static final Set<ChannelOption<?>> WARNED = ConcurrentHashMap.newKeySet();

    /** Like the kernel, Hawser rounds a buffer's size up. A smaller one would cut frames. */
    private static final int SMALLEST_BUFFER = 128 * 1024;

    private static final int LARGEST_BUFFER = 512 << 20;
    private static final int LONGEST_LINGER_S = 3600;

    final Settings settings;
    private final boolean server;
    private final Map<ChannelOption<?>, Object> socketOptions;

    SocketOptionsConfig(Channel channel, RecvByteBufAllocator allocator, Map<ChannelOption<?>, Object> defaults) {
        super(channel, allocator);
        this.server = channel instanceof ServerChannel;
        this.settings = new Settings(server);
        this.socketOptions = new ConcurrentHashMap<>(defaults);
    }

    @Override
    public final Map<ChannelOption<?>, Object> getOptions() {
        Map<ChannelOption<?>, Object> all = getOptions(super.getOptions(), Settings.names());
        all.putAll(socketOptions);
        return all;
    }

    @Override
    @SuppressWarnings("unchecked") // Only a T is stored under a ChannelOption<T>.
    public final <T> T getOption(ChannelOption<T> option) {
        Object value = socketOptions.containsKey(option) ? socketOptions.get(option) : settings.get(option);
        return value != null ? (T) value : super.getOption(option);
    }

    @Override
    public final <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        // Netty has one such option for its native transports and another for NIO, and neither is in netty-transport.
        boolean reusesPort = server && option.name().endsWith("SO_REUSEPORT");
        if (!reusesPort && !socketOptions.containsKey(option)) {
            return settings.set(option, value) || super.setOption(option, value);
        }
        if (reusesPort) {
            translate(option, Option.REUSE_PORT, (Boolean) value);
        } else if (value instanceof Integer number) {
            apply(option, number);
        } else if (server && option.equals(ChannelOption.SO_REUSEADDR) && !(Boolean) value) {
            throw new ChannelException("SO_REUSEADDR cannot be turned off: Hawser always frees a port at once");
        }
        socketOptions.put(option, value);
        return true;
    }

    private void apply(ChannelOption<?> option, int value) {
        if (option.equals(ChannelOption.SO_BACKLOG)) {
            translate(option, Option.BACKLOG, value > 0 ? value : Option.BACKLOG.defaultValue());
        } else if (option.equals(ChannelOption.SO_RCVBUF)) {
            translate(option, Option.WINDOW, Math.clamp(value, SMALLEST_BUFFER, LARGEST_BUFFER));
        } else if (option.equals(ChannelOption.SO_SNDBUF)) {
            translate(option, Option.SEND_QUEUE, Math.clamp(value, SMALLEST_BUFFER, LARGEST_BUFFER));
        } else if (option.equals(ChannelOption.SO_LINGER) && value > 0) {
            translate(option, Option.CLOSE_TIMEOUT, Duration.ofSeconds(Math.min(value, LONGEST_LINGER_S)));
        } else if (option.equals(ChannelOption.IP_TOS) && value != 0) {
            throw new ChannelException("IP_TOS is not supported; the option traffic-class marks RDMA's packets");
        }
    }

    /** Frameworks set options on accepted channels as a matter of course, so coming too late is no failure. */
    private <T> void translate(ChannelOption<?> from, Option<T> to, T value) {
        if (!settings.isFixed()) {
            var _ = settings.set(HawserChannelOption.of(to), value);
        } else if (WARNED.add(from)) {
            LOG.warn(
                    "{} has no effect on a channel that is bound, connected or accepted; give Hawser's option {} to the client or the server instead",
                    from,
                    to);
        }
    }
}
