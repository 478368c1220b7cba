package dev.hawser.interop.ceph;

import dev.hawser.Option;
import dev.hawser.spi.verbs.SetupSocket;
import dev.hawser.spi.verbs.WireHost;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One {@code connect}: a TCP dial, and then the stream's handshake on that socket. */
final class CephDial {
    private final WireHost host;
    private final int bufferBytes;
    private final long deadlineNs;
    private final CompletableFuture<CephStream> result = new CompletableFuture<>();
    private @Nullable CephLink link;

    private CephDial(WireHost host, int bufferBytes) {
        this.host = host;
        this.bufferBytes = bufferBytes;
        this.deadlineNs = host.deadlineNs(host.nanos(Option.HANDSHAKE_TIMEOUT));
    }

    static CompletableFuture<CephStream> start(WireHost host, int bufferBytes, InetSocketAddress target) {
        return new CephDial(host.onNextLoop(), bufferBytes).dial(target);
    }

    private CompletableFuture<CephStream> dial(InetSocketAddress target) {
        Runnable abandon = SetupSocket.dial(host, target, this::onConnected, result::completeExceptionally);
        var _ = result.whenComplete((_, _) -> {
            if (result.isCancelled()) {
                host.execute(() -> {
                    abandon.run();
                    Optional.ofNullable(link).ifPresent(CephLink::abort);
                });
            }
        });
        return result;
    }

    private void onConnected(SetupSocket socket) {
        link = new CephLink(host, bufferBytes, socket);
        link.start(link.joinNode(), true, deadlineNs);
        var _ = link.opened.whenComplete((opened, error) -> {
            if (error != null) {
                result.completeExceptionally(error);
            } else if (!result.complete(new CephHandle(opened))) {
                opened.abort();
            }
        });
    }
}
