package dev.hawser.netty;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.spi.eventloop.Arrival;
import dev.hawser.spi.eventloop.Pipe;
import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.AttributeKey;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A connection over RDMA or TCP, as a Netty socket channel. It becomes active once its transport is agreed, and its
 * pipeline sees nothing of a fallback or a failover. It stays on the event loop on which it connected. Any thread may
 * use it, as with Netty's own channels. It holds its connection until it is closed. At the latest, its event loop
 * closes it when that loop shuts down.
 *
 * <p>{@code CONNECT_TIMEOUT_MILLIS} is the deadline of the whole handshake; 0 means an hour, which is the maximum. A
 * write succeeds once the peer's node has room for it. A close completes once the peer's node has confirmed every
 * successful write, and fails if it never does. With an {@code SO_LINGER} of 0, a close drops the unconfirmed writes
 * and completes at once. A failure is a {@link java.net.SocketException}, caused by a {@link HawserException}.
 */
public final class HawserChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);
    private static final Transport NONE =
            new Transport(Transport.Kind.TCP, "", Optional.of("the channel has not connected"));
    private static final int LONGEST_CONNECT_MS = 3_600_000;
    private static final String DNS_MARK = "io.netty.resolver.dns.pipeline";

    private final Attachment attachment = new Attachment(this, this::onReady);
    private final Inbound inbound = new Inbound(this, attachment);
    private final SocketConfig config = new SocketConfig(this, this::stopReading);
    private final Pipe.Events events = new PipeEvents();
    private @Nullable Arrival arrival;
    private Pipe.@Nullable Attempt attempt;

    /**
     * The promise that completes when {@link #attempt} ends: that of a client's connect, or of a child's registration.
     */
    private @Nullable ChannelPromise opening;

    private @Nullable HawserException openingFailure;
    private @Nullable Outbound outbound;
    private @Nullable Linger linger;
    private volatile @Nullable Pipe pipe;
    private volatile @Nullable InetSocketAddress local;
    private volatile @Nullable InetSocketAddress remote;
    private volatile boolean open = true;
    private volatile boolean connected;
    private volatile boolean outputShut;

    /** Creates a client's channel, which holds nothing until it connects. */
    public HawserChannel() {
        super(null);
    }

    HawserChannel(HawserServerChannel parent, Settings settings, Arrival arrival) {
        super(parent);
        this.arrival = arrival;
        this.local = arrival.localAddress();
        this.remote = arrival.remoteAddress();
        config.settings.inherit(settings);
    }

    /** Returns the transport that carries the data now, or carried it last. Any thread may call this. */
    public Transport transport() {
        Pipe carrying = pipe;
        return carrying == null ? NONE : carrying.transport();
    }

    /** Returns the peer's certificate and chain from Hawser's own TLS, or none. Any thread may call this. */
    public List<X509Certificate> peerCertificates() {
        Pipe carrying = pipe;
        return carrying == null ? List.of() : carrying.peerCertificates();
    }

    /** Returns a counter's value for this channel. Any thread may call this. */
    public long count(Counter counter) {
        Pipe carrying = pipe;
        return carrying == null ? 0 : carrying.count(counter);
    }

    @Override
    public ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public SocketChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && connected;
    }

    @Override
    public boolean isInputShutdown() {
        return inbound.isShut() || !isActive();
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShut || !isActive();
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        onLoop(() -> {
            if (isConnected(promise)) {
                inbound.shut();
                promise.trySuccess();
            }
        });
        return promise;
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        onLoop(() -> {
            if (isConnected(promise)) {
                ((HawserUnsafe) unsafe()).shutdownOutput(promise);
            }
        });
        return promise;
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        var _ = shutdownInput().addListener(input -> {
            var _ = input.isSuccess() ? shutdownOutput(promise) : promise.setFailure(input.cause());
        });
        return promise;
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new HawserUnsafe();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return Attachment.isCompatible(loop);
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return local;
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remote;
    }

    /**
     * A child's registration completes only once its transport is agreed, so that its pipeline finds the channel
     * active, as it would find an accepted socket channel.
     */
    @Override
    protected void doRegister(ChannelPromise promise) {
        try {
            attachment.attach(attempt != null);
            if (arrival != null) {
                attempt = arrival.open(
                        attachment.host(),
                        events,
                        client -> PlainPipe.accept(client, events, config.settings.plainPatienceNs() > 0));
                arrival = null;
                opening = promise;
                return;
            }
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

    /** Only records the address. The socket is bound to it when the channel connects. */
    @Override
    protected void doBind(SocketAddress address) {
        if (local != null) {
            throw new AlreadyBoundException();
        }
        local = SocketAddresses.resolved(address);
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doClose() {
        if (open) {
            open = false;
            inbound.close();
            release();
        }
        if (!isRegistered()) {
            attachment.detach();
        }
        ChannelPromise unfinished = opening;
        opening = null;
        if (unfinished != null) {
            unfinished.tryFailure(new ClosedChannelException());
        }
    }

    @Override
    protected void doShutdownOutput() throws IOException {
        outputShut = true;
        try {
            connectedPipe().shutdownOutput();
            attachment.host().flush();
        } catch (HawserException e) {
            throw Errors.ofWrite(e);
        }
    }

    @Override
    protected void doBeginRead() {
        inbound.want(true);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer flushed) throws IOException {
        Objects.requireNonNull(outbound).write(flushed);
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf || message instanceof FileRegion) {
            return message;
        }
        throw new UnsupportedOperationException(
                "unsupported message type: " + message.getClass().getSimpleName() + " (expected: ByteBuf, FileRegion)");
    }

    private Pipe connectedPipe() {
        return Objects.requireNonNull(pipe);
    }

    private boolean isConnected(ChannelPromise otherwiseFailed) {
        if (!isActive()) {
            otherwiseFailed.tryFailure(open ? new NotYetConnectedException() : new ClosedChannelException());
        }
        return isActive();
    }

    private void onLoop(Runnable action) {
        if (eventLoop().inEventLoop()) {
            action.run();
        } else {
            eventLoop().execute(action);
        }
    }

    private void stopReading() {
        if (isRegistered()) {
            onLoop(() -> inbound.want(false));
        } else {
            inbound.want(false);
        }
    }

    private void release() {
        Pipe carrying = pipe;
        if (outbound != null) {
            outbound.stop();
        }
        if (carrying != null && config.getSoLinger() != 0) {
            carrying.close();
        } else if (carrying != null) {
            carrying.abort();
        } else if (attempt != null) {
            attempt.abandon();
        } else if (arrival != null) {
            arrival.close();
        }
    }

    private @Nullable IOException loss() {
        Pipe carrying = pipe;
        HawserException loss = carrying == null || config.getSoLinger() == 0 ? null : carrying.loss();
        return loss == null ? null : Errors.ofClose(loss);
    }

    private void dial(SocketAddress to, @Nullable SocketAddress from) {
        if (attempt != null) {
            throw connected ? new AlreadyConnectedException() : new ConnectionPendingException();
        }
        InetSocketAddress target = SocketAddresses.toDial(to);
        if (from != null) {
            doBind(from);
        }
        int timeoutMs = config.getConnectTimeoutMillis();
        Duration timeout =
                Duration.ofMillis(Math.clamp(timeoutMs == 0 ? LONGEST_CONNECT_MS : timeoutMs, 10, LONGEST_CONNECT_MS));
        if (asksDns()) {
            config.settings.makeOrdinary();
        }
        config.settings.fix(
                attachment.host().options(),
                Options.builder().set(Option.HANDSHAKE_TIMEOUT, timeout).build());
        ChannelDial dial = new ChannelDial(
                attachment.engine(), target, SocketAddresses.toDialFrom(local, target), config.settings, events);
        dial.start();
        attempt = dial;
        remote = target;
    }

    /** Netty's resolver repeats a query whose answer was too long for UDP, on a channel that the framework has made. */
    private boolean asksDns() {
        // Making the key here would break the resolver, which insists on being the first to.
        return AttributeKey.exists(DNS_MARK) && hasAttr(AttributeKey.valueOf(DNS_MARK));
    }

    private void onReady() {
        if (linger != null) {
            linger.advance();
        }
        if (opening != null && (pipe != null || openingFailure != null)) {
            finishOpening(opening);
        }
        if (isActive() && Objects.requireNonNull(outbound).takeDue()) {
            ((HawserUnsafe) unsafe()).resumeWriting();
        }
        if (isActive()) {
            inbound.deliver();
        }
    }

    private void finishOpening(ChannelPromise promise) {
        opening = null;
        connected = openingFailure == null;
        if (!isRegistered()) {
            // A child's registration succeeds even if its set-up failed, because Netty would log a warning for each
            // failed registration. The listener has counted the failure, and the child is closed below.
            promise.trySuccess();
        } else if (openingFailure != null) {
            promise.tryFailure(Errors.ofConnect(openingFailure));
        } else {
            promise.trySuccess();
            pipeline().fireChannelActive();
        }
        if (!connected) {
            attachment.close();
        }
    }

    private final class HawserUnsafe extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress to, @Nullable SocketAddress from, ChannelPromise promise) {
            if (promise.isDone() || !ensureOpen(promise)) {
                return;
            }
            try {
                dial(to, from);
            } catch (Throwable e) {
                promise.tryFailure(Errors.ofThrown(e));
                return;
            }
            opening = promise;
            var _ = promise.addListener(_ -> {
                if (promise.isCancelled()) {
                    attachment.close();
                }
            });
        }

        /**
         * Fails the promise if written bytes were lost. Netty alone would let every close after the first succeed,
         * whether or not the bytes arrived.
         */
        @Override
        public void close(ChannelPromise promise) {
            if (promise.isVoid()) {
                super.close(promise);
            } else if (promise.setUncancellable()) {
                super.close(newPromise().addListener(closed -> {
                    Throwable failure = closed.isSuccess() ? loss() : closed.cause();
                    var _ = failure == null ? promise.trySuccess() : promise.tryFailure(failure);
                }));
            }
        }

        @Override
        protected @Nullable Executor prepareToClose() {
            Pipe carrying = pipe;
            if (carrying == null
                    || !isActive()
                    || !carrying.needsLinger()
                    || config.getSoLinger() == 0
                    || !attachment.engine().inLoop()) {
                return null;
            }
            open = false;
            inbound.shut();
            linger = new Linger(attachment.engine(), HawserChannel.this, carrying, Objects.requireNonNull(outbound));
            return linger;
        }

        void resumeWriting() {
            flush0();
        }
    }

    private final class PipeEvents implements Pipe.Events {
        @Override
        public void onOpened(Pipe opened) {
            local = opened.localAddress();
            outbound = new Outbound(HawserChannel.this, attachment, opened);
            pipe = opened;
            if (open) {
                inbound.start(opened);
            } else {
                opened.abort();
            }
            attachment.wake();
        }

        @Override
        public void onFailed(HawserException error) {
            openingFailure = error;
            attachment.wake();
        }

        @Override
        public void onBytes(MemorySegment from, long at, int length) {
            inbound.add(from, at, length);
        }

        @Override
        public int readSize() {
            return inbound.readSize();
        }

        @Override
        public void onHangUp() {
            inbound.onHangUp();
        }

        @Override
        public @Nullable MemorySegment allocate(int bytes) {
            return inbound.allocate(bytes);
        }

        @Override
        public void free() {
            inbound.free();
        }

        @Override
        public void onInputEnded(@Nullable HawserException error) {
            inbound.end(error);
        }

        @Override
        public void onWritable() {
            Objects.requireNonNull(outbound).onWritable();
        }
    }
}
