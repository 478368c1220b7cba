package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.spi.eventloop.Arrival;
import dev.hawser.spi.eventloop.EmbeddedNode;
import dev.hawser.spi.eventloop.PipeListener;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.AlreadyBoundException;
import org.jspecify.annotations.Nullable;

/**
 * A listening port, whose children are {@link HawserChannel}s. Its event loop exchanges the hellos and checks any
 * secret. Each child's own loop then sets up RDMA. The children outlive this channel, but a child whose TCP socket
 * breaks can get a new socket only while this channel listens.
 *
 * <p>Any thread may use it, as with Netty's own channels. It holds the port until it is closed. At the latest,
 * its event loop closes it when that loop shuts down. A failure to bind the port is a
 * {@link java.net.BindException}. A client's handshake is bounded by
 * {@link dev.hawser.Option#HANDSHAKE_TIMEOUT}, and one that fails is counted, not thrown.
 */
public final class HawserServerChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final Attachment attachment = new Attachment(this, this::accept);
    private final ServerConfig config = new ServerConfig(this, this::stopAccepting);
    private volatile @Nullable PipeListener listener;
    private volatile boolean open = true;
    private boolean readRequested;

    /** Creates a server channel, which holds nothing until it is bound. */
    public HawserServerChannel() {}

    @Override
    public ServerSocketChannelConfig config() {
        return config;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        PipeListener bound = listener;
        return bound == null ? null : bound.address();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return null;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && listener != null;
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return Attachment.isCompatible(loop);
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return localAddress();
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        try {
            attachment.attach(listener != null);
        } catch (Throwable e) {
            promise.tryFailure(Errors.ofThrown(e));
            return;
        }
        promise.trySuccess();
    }

    @Override
    protected void doDeregister() {
        attachment.detach();
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        if (listener != null) {
            throw new AlreadyBoundException();
        }
        InetSocketAddress local = SocketAddresses.toListenOn(address);
        EmbeddedNode host = attachment.host();
        try {
            config.settings.fix(host.options(), Options.defaults());
            listener =
                    host.listen(local, config.settings.options(), config.settings.plainPatienceNs(), attachment::wake);
        } catch (HawserException e) {
            throw Errors.ofBind(e);
        }
    }

    @Override
    protected void doClose() {
        open = false;
        PipeListener bound = listener;
        if (bound != null) {
            bound.close();
        }
    }

    @Override
    protected void doBeginRead() {
        readRequested = true;
        PipeListener bound = listener;
        if (bound != null && bound.hasArrivals()) {
            attachment.wake();
        }
    }

    private void stopAccepting() {
        if (!isRegistered() || eventLoop().inEventLoop()) {
            readRequested = false;
        } else {
            eventLoop().execute(this::stopAccepting);
        }
    }

    private void accept() {
        PipeListener bound = listener;
        if (open && bound != null && !bound.isOpen()) {
            pipeline()
                    .fireExceptionCaught(
                            new SocketException("the listener on " + bound.address() + " was released by an operator"));
            attachment.close();
        }
        if (!readRequested || bound == null || !bound.hasArrivals()) {
            return;
        }
        var sizes = unsafe().recvBufAllocHandle();
        sizes.reset(config);
        do {
            readRequested = false;
            sizes.incMessagesRead(1);
            announce(bound.take());
        } while (bound.hasArrivals() && sizes.continueReading());
        sizes.readComplete();
        pipeline().fireChannelReadComplete();
    }

    /** Passes a new child to the pipeline. If the child cannot be created, only that client's connection is closed. */
    private void announce(Arrival arrival) {
        HawserChannel child;
        try {
            child = new HawserChannel(this, config.settings, arrival);
        } catch (Throwable e) {
            arrival.close();
            pipeline().fireExceptionCaught(Errors.ofThrown(e));
            return;
        }
        pipeline().fireChannelRead(child);
    }
}
