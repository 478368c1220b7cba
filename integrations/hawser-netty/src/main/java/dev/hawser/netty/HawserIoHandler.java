package dev.hawser.netty;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.spi.eventloop.EmbeddedNode;
import io.netty.channel.EventLoopGroup;
import io.netty.util.Version;
import org.jspecify.annotations.Nullable;

/**
 * Puts Hawser's engine on Netty's event loops. Such a loop takes Hawser's channels, and Netty's {@code NioDatagramChannel}. When it shuts down it closes
 * them, and waits up to {@link Option#CLOSE_TIMEOUT} for peers to confirm what was written to them. Connections that
 * are still open after that are aborted.
 *
 * <p>This class also loads on Netty 4.1, so that a program can ask {@link #isAvailable} there. Thread-safe.
 */
public final class HawserIoHandler {
    @SuppressWarnings("StaticAssignmentOfThrowable") // Netty's transports have this API, and their users ask often.
    private static final @Nullable Throwable UNAVAILABILITY = checkNetty();

    private HawserIoHandler() {}

    /**
     * Returns whether Netty is 4.2.0 or later. Nothing else is needed: without an RDMA device the channels use TCP, and
     * on systems other than Linux they use NIO.
     */
    public static boolean isAvailable() {
        return UNAVAILABILITY == null;
    }

    /**
     * Returns why the transport is not available, or null if it is. {@link HawserChannel#transport} says why a channel
     * is on TCP.
     */
    public static @Nullable Throwable unavailabilityCause() {
        return UNAVAILABILITY;
    }

    /**
     * Returns whether a group or an event loop was made with a factory from {@link #newFactory}, and so needs
     * Hawser's channels.
     */
    public static boolean isUsedBy(EventLoopGroup group) {
        return isAvailable() && EngineHandler.isUsedBy(group);
    }

    /** Like {@link #newFactory(Options)}, with the default options. */
    public static HawserIoHandlerFactory newFactory() {
        return newFactory(Options.defaults());
    }

    /**
     * Returns a factory for an event loop group. The options are those of a whole node, and the defaults of its
     * channels.
     *
     * @throws IllegalArgumentException if {@link Option#LOOPS} is not 1, or a system property or an environment
     *     variable of Hawser's is wrong
     * @throws UnsupportedOperationException if the transport is not available
     */
    public static HawserIoHandlerFactory newFactory(Options options) {
        if (UNAVAILABILITY != null) {
            throw new UnsupportedOperationException(UNAVAILABILITY.getMessage(), UNAVAILABILITY);
        }
        return new HawserIoHandlerFactory(new EmbeddedNode.Factory(options));
    }

    private static @Nullable Throwable checkNetty() {
        ClassLoader loader = HawserIoHandler.class.getClassLoader();
        try {
            Class.forName("io.netty.channel.IoHandler", false, loader);
            return null;
        } catch (ClassNotFoundException | LinkageError e) {
            Version found = Version.identify(loader).get("netty-transport");
            return new UnsupportedOperationException(
                    "Hawser needs Netty 4.2.0 or later, but netty-transport is "
                            + (found == null ? "older or missing" : found.artifactVersion()),
                    e);
        }
    }
}
