package dev.hawser.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.RecvByteBufAllocator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The configuration that client and server channels share: Hawser's settings, and the socket options that bootstraps
 * commonly set. The socket options are stored and can be read back, so that an existing service needs no change.
 */
abstract class SocketOptionsConfig extends DefaultChannelConfig {
    final Settings settings = new Settings();

    private final Map<ChannelOption<?>, Object> socketOptions;

    SocketOptionsConfig(Channel channel, RecvByteBufAllocator allocator, Map<ChannelOption<?>, Object> defaults) {
        super(channel, allocator);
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
        return socketOptions.replace(option, value) != null
                || settings.set(option, value)
                || super.setOption(option, value);
    }
}
