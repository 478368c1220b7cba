package dev.hawser.internal.fabric.nio;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A connected or connecting socket. */
final class NioSocket extends NioChannel<SocketChannel> implements StreamSocket {
    private final InetSocketAddress remote;

    private NioSocket(SocketChannel channel, InetSocketAddress remote) throws IOException {
        super(channel);
        this.remote = remote;
        channel.configureBlocking(false);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    }

    /** Takes over the channel, even if it throws. */
    static NioSocket adopt(SocketChannel accepted) throws FabricException {
        try {
            return new NioSocket(accepted, (InetSocketAddress) accepted.getRemoteAddress());
        } catch (IOException e) {
            throw abandon(accepted, "accept", e);
        }
    }

    static NioSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        SocketChannel channel = null;
        try {
            channel = SocketChannel.open();
            NioSocket socket = new NioSocket(channel, remote);
            if (from != null) {
                channel.setOption(StandardSocketOptions.SO_REUSEADDR, from.getPort() != 0)
                        .bind(from);
            }
            channel.connect(remote);
            return socket;
        } catch (IOException | UnsupportedAddressTypeException e) {
            throw abandon(channel, "connect", e);
        }
    }

    @Override
    int operations(int events) {
        return ((events & Poller.READABLE) != 0 ? SelectionKey.OP_READ : 0)
                | ((events & Poller.WRITABLE) != 0 ? SelectionKey.OP_WRITE | SelectionKey.OP_CONNECT : 0);
    }

    @Override
    public void finishConnect() throws FabricException {
        try {
            // Dialling an unused local port can end in a socket that is connected to itself.
            if (!channel.finishConnect() || localAddress().equals(remote)) {
                throw new FabricException("connect", Errno.ECONNREFUSED);
            }
        } catch (IOException e) {
            throw failure("connect", e);
        }
    }

    @Override
    public InetSocketAddress localAddress() throws FabricException {
        try {
            return (InetSocketAddress) channel.getLocalAddress();
        } catch (IOException e) {
            throw failure("getsockname", e);
        }
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public int read(MemorySegment into, long offset, int length) throws FabricException {
        try {
            return channel.read(view(into, offset, length));
        } catch (IOException e) {
            throw failure("recv", e);
        }
    }

    @Override
    public int write(MemorySegment from, long offset, int length) throws FabricException {
        return write(view(from, offset, length));
    }

    @Override
    public int write(
            MemorySegment head, long headOffset, int headLength, MemorySegment body, long bodyOffset, int bodyLength)
            throws FabricException {
        return write(view(head, headOffset, headLength), view(body, bodyOffset, bodyLength));
    }

    @Override
    public int write(List<MemorySegment> parts) throws FabricException {
        return write(parts.stream().map(MemorySegment::asByteBuffer).toArray(ByteBuffer[]::new));
    }

    /** NIO has no such option. */
    @Override
    public void setLowWaterMark(int bytes) {}

    @Override
    public void shutdownOutput() throws FabricException {
        try {
            channel.shutdownOutput();
        } catch (IOException e) {
            throw failure("shutdown", e);
        }
    }

    @Override
    public void resetOnClose() throws FabricException {
        set(StandardSocketOptions.SO_LINGER, 0);
    }

    @Override
    public void keepAlive() throws FabricException {
        set(StandardSocketOptions.SO_KEEPALIVE, true);
    }

    private int write(ByteBuffer... views) throws FabricException {
        try {
            return (int) channel.write(views);
        } catch (IOException e) {
            throw failure("send", e);
        }
    }

    private <T> void set(SocketOption<T> option, T value) throws FabricException {
        try {
            channel.setOption(option, value);
        } catch (IOException e) {
            throw failure("setsockopt", e);
        }
    }

    private static ByteBuffer view(MemorySegment memory, long offset, int length) {
        return memory.asSlice(offset, length).asByteBuffer();
    }
}
