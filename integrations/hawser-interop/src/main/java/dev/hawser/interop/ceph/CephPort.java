package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.interop.common.Waiters;
import dev.hawser.spi.verbs.Entry;
import dev.hawser.spi.verbs.SetupListener;
import dev.hawser.spi.verbs.SetupSocket;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireHost;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listener: its TCP port, and the streams that await {@code accept}. */
final class CephPort extends Entry {
    private final int bufferBytes;
    private final SetupListener port;
    private final Waiters<CompletableFuture<CephStream>> waiters = new Waiters<>(this);
    private final Deque<CephLink> established = new ArrayDeque<>();

    private CephPort(WireHost host, int bufferBytes, SetupListener port) {
        super(host, "ceph-listener");
        this.bufferBytes = bufferBytes;
        this.port = port;
    }

    static CephListener open(WireHost host, int bufferBytes, InetSocketAddress local) throws HawserException {
        CephPort listener = new CephPort(host, bufferBytes, new SetupListener(host, local));
        listener.port.serve(listener, listener.established::size, listener::onClient);
        return listener.new Handle();
    }

    @Override
    protected void stop() {
        waiters.end(new HawserException.Closed("the listener on " + detail() + " is closed", null));
        children(CephLink.class).forEach(CephLink::abort);
    }

    @Override
    protected String detail() {
        return Text.address(port.address());
    }

    private void onClient(SetupSocket socket) {
        CephLink link = new CephLink(host().onNextLoop(), bufferBytes, socket);
        Consumer<@Nullable HawserException> handshakeEnded = port.track(socket, link);
        var _ = link.opened.whenComplete((_, error) -> host().execute(() -> {
            handshakeEnded.accept((HawserException) error);
            if (error == null) {
                established.add(link);
                match();
            }
        }));
        link.start(link.join(this), false, nowNs() + host().nanos(Option.HANDSHAKE_TIMEOUT));
    }

    private void match() {
        for (CompletableFuture<CephStream> call; !established.isEmpty() && (call = waiters.take()) != null; ) {
            CephLink link = established.removeFirst();
            // A stream that has ended meanwhile is not moved, and needs no owner. Its bytes can still be read.
            link.moveToNode();
            if (!call.complete(new CephHandle(link))) {
                link.moveTo(this);
                established.addFirst(link);
            }
        }
    }

    private final class Handle implements CephListener {
        @Override
        public InetSocketAddress address() {
            return port.address();
        }

        @Override
        public CephStream accept(Duration timeout) throws HawserException, InterruptedException {
            Waits.refuseOnLoop("accept");
            return Waits.await(
                    "accept",
                    acceptAsync(timeout),
                    Waits.nanos(timeout),
                    () -> "a handler is blocking the loop of the listener on " + detail());
        }

        @Override
        public CompletableFuture<CephStream> acceptAsync(Duration timeout) {
            CompletableFuture<CephStream> call = new CompletableFuture<>();
            long timeoutNs = Waits.nanos(timeout);
            waiters.add(
                    call,
                    call,
                    timeoutNs,
                    () -> new HawserException.Timeout(
                            "no connection came to " + detail() + " within " + Text.time(timeoutNs), null),
                    CephPort.this::match);
            return call;
        }

        @Override
        public void close() {
            Waits.awaitClose("the listener on " + detail(), closeAsync(), 0);
        }

        @Override
        public CompletableFuture<Void> closeAsync() {
            return closeLater();
        }

        @Override
        public String toString() {
            return "CephListener[" + detail() + "]";
        }
    }
}
