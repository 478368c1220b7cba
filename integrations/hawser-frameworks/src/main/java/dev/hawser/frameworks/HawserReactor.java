package dev.hawser.frameworks;

import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserLoops;
import dev.hawser.netty.HawserServerChannel;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.socket.nio.NioDatagramChannel;
import java.util.List;
import reactor.netty.resources.LoopResources;

/** Gives Reactor Netty's {@code runOn} the loops and channels of Hawser. Disposing of them does nothing: their {@link HawserLoops} owns them. */
public final class HawserReactor {
    private static final List<Class<? extends Channel>> CHANNELS =
            List.of(HawserChannel.class, HawserServerChannel.class, NioDatagramChannel.class);

    /** Reactor keys its pools and resolvers by this, so those for the same loops are equal. */
    private record Resources(HawserLoops loops) implements LoopResources {
        @Override
        public EventLoopGroup onServer(boolean useNative) {
            return loops.group();
        }

        @Override
        public boolean daemon() {
            return true;
        }

        @Override
        public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup group) {
            return new ReflectiveChannelFactory<C>(onChannelClass(type, group)).newChannel();
        }

        @Override
        public <C extends Channel> Class<? extends C> onChannelClass(Class<C> type, EventLoopGroup group) {
            return CHANNELS.stream()
                    .filter(type::isAssignableFrom)
                    .findFirst()
                    .orElseThrow(
                            () -> new IllegalArgumentException("Hawser's event loops have no " + type.getSimpleName()))
                    .asSubclass(type);
        }
    }

    private HawserReactor() {}

    /** Returns the {@linkplain HawserLoops#shared shared loops}. */
    public static LoopResources loops() {
        return loops(HawserLoops.shared());
    }

    public static LoopResources loops(HawserLoops loops) {
        return new Resources(loops);
    }
}
