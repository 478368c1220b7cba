package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ClientHandshake;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection on which a wire's two ends exchange their queue pairs' addresses. The callback that receives the
 * socket must {@linkplain #giveTo give it to an entry}, or the socket is closed when that callback returns.
 */
public final class SetupSocket {
    /** What a socket tells its user. */
    public interface Events {
        /** Takes the bytes of one read. */
        void onBytes(byte[] bytes);

        /** Nothing more can be read, so the user must {@linkplain #stopReading stop reading}. */
        void onEnded(String how);
    }

    private final HandleOwner<StreamSocket> socket;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private @Nullable Chunk scratch;

    SetupSocket(HandleOwner<StreamSocket> socket) throws FabricException {
        this.socket = socket;
        this.local = socket.handle().localAddress();
        this.remote = socket.handle().remoteAddress();
    }

    /**
     * Resolves and dials an address within the handshake-timeout, from any thread. One of the two callbacks is called
     * on the host's loop, or {@code failed} at once if the node is closed. Run the result to abandon the attempt.
     */
    public static Runnable dial(
            WireHost host,
            InetSocketAddress target,
            Consumer<SetupSocket> connected,
            Consumer<HawserException> failed) {
        ClientHandshake.Caller caller = new ClientHandshake.Caller() {
            @Override
            public void succeeded(HandshakeResult result) {
                throw new IllegalStateException("no hello was sent");
            }

            @Override
            public void failed(HawserException error) {
                failed.accept(error);
            }
        };
        InetAddress from = Addresses.literal(host.options().get(Option.FROM)).orElse(null);
        ClientHandshake dial =
                new ClientHandshake(host.resources, target, from, Identity.plain(host.options(), 0), caller);
        dial.setPlainPeerPolicy(new PlainPeerPolicy(0, server -> {
            try {
                connected.accept(new SetupSocket(server.socket()));
            } catch (FabricException e) {
                failed.accept(Failures.opening(
                        "could not reach "
                                + Addresses.format(server.socket().handle().remoteAddress()),
                        e));
            }
        }));
        if (!dial.start(host.node.links())) {
            failed.accept(new HawserException.Closed("the node is closed", null));
        }
        return dial::close;
    }

    public InetSocketAddress localAddress() {
        return local;
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    /** Makes an entry the socket's owner. The entry may be on another loop; call the methods below on that loop. */
    public void giveTo(Entry owner) throws WireException {
        if (WireException.get(() -> Optional.ofNullable(socket.passTo(owner.owner)))
                .isEmpty()) {
            throw new WireException(HandleOwner.socketGone());
        }
    }

    /** Starts reading, at most {@code maxBytes} at a time, until the owner closes. */
    public void startReading(Entry owner, int maxBytes, Events events) throws WireException {
        WireException.run(() -> {
            Chunk buffer = owner.host().resources.pool().take(Pool.SMALL);
            scratch = buffer;
            socket.whenClosed(buffer::release);
            socket.handle().keepAlive();
            socket.watch(Poller.READABLE, _ -> owner.guarded(() -> read(maxBytes, events)));
        });
    }

    /** Writes a few bytes in one piece, after {@link #startReading}. It fails if the socket has no room for them. */
    public void write(byte[] bytes) throws WireException {
        MemorySegment memory = Objects.requireNonNull(scratch).memory().copyFrom(MemorySegment.ofArray(bytes));
        if (WireException.get(() -> socket.handle().write(memory, 0, bytes.length)) != bytes.length) {
            throw new WireException(
                    new FabricException("send", Errno.EAGAIN, "the socket did not take a whole record"));
        }
    }

    /** Stops reading, so that no further events are reported. */
    public void stopReading() throws WireException {
        WireException.run(socket::unwatch);
    }

    private void read(int maxBytes, Events events) {
        MemorySegment memory = Objects.requireNonNull(scratch).memory();
        int count;
        try {
            count = socket.handle().read(memory, 0, maxBytes);
        } catch (FabricException e) {
            events.onEnded("its TCP socket failed: " + e.getMessage());
            return;
        }
        if (count < 0) {
            events.onEnded("its TCP socket was closed without notice");
        } else if (count > 0) {
            socket.loop().socketsBusy();
            events.onBytes(memory.asSlice(0, count).toArray(ValueLayout.JAVA_BYTE));
        }
    }
}
