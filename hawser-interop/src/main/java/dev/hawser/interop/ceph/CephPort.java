package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ConnectionLimits;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.handshake.PortHandler;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.common.Waiters;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A listener: the engine's port, on which every client is a stranger, and the streams that await {@code accept}. */
final class CephPort extends Owner implements Evictable, PortHandler {
    private final Settings settings;
    private final ListeningPort port;
    private final ConnectionLimits limits;
    private final Waiters<CompletableFuture<CephStream>> waiters;
    private final Deque<CephLink> established = new ArrayDeque<>();
    private int handshakes;

    private CephPort(Settings settings, ListeningPort port) {
        super(port.loop(), "ceph-listener");
        this.settings = settings;
        this.port = port;
        this.limits = new ConnectionLimits(loop(), settings.options());
        this.waiters = new Waiters<>(loop());
    }

    static CephListener open(Settings settings, InetSocketAddress local) throws HawserException {
        NodeServices node = settings.node();
        ListeningPort port = ListeningPort.bind(node, node.links(), local, settings.options());
        CephPort listener = new CephPort(settings, port);
        port.serveAlone(node.links(), listener);
        return listener.new Front();
    }

    @Override
    public Identity identity() {
        return Identity.plain(settings.options(), 0);
    }

    @Override
    public Optional<String> refusal(Negotiated negotiated) {
        return Optional.of("this port speaks Ceph's wire");
    }

    @Override
    public void admit(HandshakeResult handshake, Runnable done) {
        throw new IllegalStateException("no hello is read here");
    }

    @Override
    public Optional<PlainPeerPolicy> plainPeerPolicy() {
        return Optional.of(new PlainPeerPolicy(0, stranger -> welcome(stranger.socket())));
    }

    @Override
    protected void stop() {
        waiters.end(new HawserException.Closed("the listener on " + detail() + " is closed", null));
        children(CephLink.class).forEach(CephLink::abort);
    }

    @Override
    protected String detail() {
        return Addresses.format(port.address());
    }

    private void welcome(HandleOwner<StreamSocket> socket) {
        InetSocketAddress remote = socket.handle().remoteAddress();
        Optional<String> full = limits.refusal(remote.getAddress(), established.size() + handshakes);
        if (full.isPresent()) {
            port.report(
                    new HawserException.Refused(Addresses.format(remote) + " was refused: " + full.get(), null), false);
            return;
        }
        try {
            greet(
                    new CephLink(
                            settings.node().nextLoop(),
                            settings,
                            socket.handle().localAddress(),
                            remote),
                    socket);
        } catch (FabricException e) {
            port.report(Failures.opening("could not take the connection from " + Addresses.format(remote), e), false);
        }
    }

    private void greet(CephLink link, HandleOwner<StreamSocket> socket) {
        Runnable settled = port.upgrading();
        handshakes++;
        link.whenClosed(limits.enter(link.remote.getAddress()));
        var _ = link.opened.whenComplete((_, error) -> loop().execute(() -> {
            handshakes--;
            settled.run();
            if (error instanceof HawserException failure) {
                port.report(failure, false);
            } else {
                established.add(link);
                match();
            }
        }));
        link.start(this, socket, false, loop().nowNs() + settings.nanos(Option.HANDSHAKE_TIMEOUT));
    }

    private void match() {
        for (CompletableFuture<CephStream> call; !established.isEmpty() && (call = waiters.take()) != null; ) {
            CephLink link = established.removeFirst();
            // One that has ended meanwhile cannot move, and needs no owner; its bytes can still be read.
            link.moveTo(settings.node().links());
            if (!call.complete(new CephHandle(link, settings))) {
                link.moveTo(this);
                established.addFirst(link);
            }
        }
    }

    private final class Front implements CephListener {
        @Override
        public InetSocketAddress address() {
            return port.address();
        }

        @Override
        public CephStream accept(Duration timeout) throws HawserException, InterruptedException {
            WaitQueue.refuseOnLoop("accept");
            return Failures.await(
                    "accept",
                    acceptAsync(timeout),
                    Timer.deadline(Failures.LOOP_GRACE_NS, WaitQueue.nanos(timeout)),
                    () -> "a handler is blocking the loop of the listener on " + detail());
        }

        @Override
        public CompletableFuture<CephStream> acceptAsync(Duration timeout) {
            CompletableFuture<CephStream> call = new CompletableFuture<>();
            long timeoutNs = WaitQueue.nanos(timeout);
            waiters.add(
                    call,
                    call,
                    timeoutNs,
                    () -> new HawserException.Timeout(
                            "no connection came to " + detail() + " within " + Units.time(timeoutNs), null),
                    CephPort.this::match);
            return call;
        }

        @Override
        public void close() {
            Failures.awaitClose("the listener on " + detail(), closeAsync(), 0);
        }

        @Override
        public CompletableFuture<Void> closeAsync() {
            return Closing.start(CephPort.this);
        }

        @Override
        public String toString() {
            return "CephListener[" + detail() + "]";
        }
    }
}
