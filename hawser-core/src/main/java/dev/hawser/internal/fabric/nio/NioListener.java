package dev.hawser.internal.fabric.nio;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.StreamSocket;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/** A listening socket. The JDK sets SO_REUSEADDR wherever that is safe. */
final class NioListener extends NioChannel<ServerSocketChannel> implements ListeningSocket {
    private final InetSocketAddress local;

    private NioListener(ServerSocketChannel channel) throws IOException {
        super(channel);
        this.local = (InetSocketAddress) channel.getLocalAddress();
        channel.configureBlocking(false);
    }

    static NioListener listen(InetSocketAddress local, int backlog, boolean shared) throws FabricException {
        ServerSocketChannel channel = null;
        try {
            channel = local.getAddress() instanceof Inet4Address
                    ? ServerSocketChannel.open(StandardProtocolFamily.INET)
                    : ServerSocketChannel.open();
            if (shared) {
                channel.setOption(StandardSocketOptions.SO_REUSEPORT, true);
            }
            return new NioListener(channel.bind(
                    local.getAddress().isAnyLocalAddress() ? new InetSocketAddress(local.getPort()) : local, backlog));
        } catch (IOException | UnsupportedAddressTypeException | UnsupportedOperationException e) {
            throw abandon(channel, "bind", e);
        }
    }

    @Override
    int operations(int events) {
        return SelectionKey.OP_ACCEPT;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable StreamSocket accept() throws FabricException {
        try {
            SocketChannel accepted = channel.accept();
            return accepted == null ? null : NioSocket.adopt(accepted);
        } catch (IOException e) {
            throw failure("accept", e);
        }
    }
}
