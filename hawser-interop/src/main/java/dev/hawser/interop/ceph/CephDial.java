package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ClientHandshake;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One {@code connect}: the engine's dial, which says nothing of Hawser's here, and then the stream's handshake. */
final class CephDial implements ClientHandshake.Caller {
    private final Settings settings;
    private final LoopResources resources;
    private final long deadlineNs;
    private final CompletableFuture<CephStream> result = new CompletableFuture<>();
    private @Nullable CephLink link;

    private CephDial(Settings settings) {
        this.settings = settings;
        this.resources = settings.node().nextLoop();
        this.deadlineNs = resources.loop().fabric().nanoTime() + settings.nanos(Option.HANDSHAKE_TIMEOUT);
    }

    static CompletableFuture<CephStream> start(Settings settings, InetSocketAddress target) {
        return new CephDial(settings).dial(target);
    }

    @Override
    public void succeeded(HandshakeResult handshake) {
        throw new IllegalStateException("no hello was sent");
    }

    @Override
    public void failed(HawserException error) {
        result.completeExceptionally(error);
    }

    private CompletableFuture<CephStream> dial(InetSocketAddress target) {
        Options options = settings.options();
        ClientHandshake dial = new ClientHandshake(
                resources,
                target,
                Addresses.literal(options.get(Option.FROM)).orElse(null),
                Identity.plain(options, 0),
                this);
        dial.setPlainPeerPolicy(new PlainPeerPolicy(0, stranger -> onConnected(stranger.socket())));
        if (!dial.start(settings.node().links())) {
            failed(new HawserException.Closed("the node is closed", null));
        }
        var _ = result.whenComplete((_, _) -> {
            if (result.isCancelled()) {
                resources.loop().execute(() -> {
                    dial.close();
                    Optional.ofNullable(link).ifPresent(CephLink::abort);
                });
            }
        });
        return result;
    }

    private void onConnected(HandleOwner<StreamSocket> socket) {
        try {
            link = new CephLink(
                    resources,
                    settings,
                    socket.handle().localAddress(),
                    socket.handle().remoteAddress());
        } catch (FabricException e) {
            failed(Failures.opening(
                    "could not reach " + Addresses.format(socket.handle().remoteAddress()), e));
            return;
        }
        link.start(settings.node().links(), socket, true, deadlineNs);
        var _ = link.opened.whenComplete((opened, error) -> {
            if (error != null) {
                result.completeExceptionally(error);
            } else if (!result.complete(new CephHandle(opened, settings))) {
                opened.abort();
            }
        });
    }
}
