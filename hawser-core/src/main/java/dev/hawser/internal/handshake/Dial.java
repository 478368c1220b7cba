package dev.hawser.internal.handshake;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Farewells;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The client's side: looks the name up, tries each address in turn, and says hello first. */
public final class Dial extends Greeting {
    private final Host host;
    private final InetSocketAddress target;
    private final CompletableFuture<Connection> result;
    private final Control.Hello hello;
    private final Queue<InetAddress> untried = new ArrayDeque<>();
    private final Timer patience = timer(this::onImpatience);
    private @Nullable Held<StreamSocket> connecting;
    private @Nullable Link link;
    private boolean resolved;
    private boolean connected;

    private Dial(
            Host host, Site site, InetSocketAddress target, Options options, CompletableFuture<Connection> result) {
        super(site, "dial", options);
        this.host = host;
        this.target = target;
        this.result = result;
        this.hello = Terms.hello(options, host.nodeId());
    }

    /** Starts a dial, from any thread. Cancelling the future abandons it. */
    public static CompletableFuture<Connection> start(Host host, InetSocketAddress target, Options options) {
        CompletableFuture<Connection> result = new CompletableFuture<>();
        Dial dial = new Dial(host, host.nextSite(), target, options, result);
        if (!host.links().tryAdopt(dial)) {
            return CompletableFuture.failedFuture(new HawserException.Closed("the node is closed", null));
        }
        dial.reportWhenClosed();
        dial.later(dial::resolve);
        var _ = result.whenComplete((_, _) -> {
            if (result.isCancelled()) {
                dial.loop().execute(dial::abandon);
            }
        });
        return result;
    }

    @Override
    String peer() {
        return Addresses.format(target);
    }

    @Override
    String awaited() {
        if (connected) {
            return super.awaited();
        }
        return resolved
                ? peer() + " did not take the TCP connection"
                : "the name " + target.getHostString() + " was not resolved";
    }

    @Override
    void onControl(Control control) throws Violation, FabricException {
        switch (control) {
            case Control.Hello answer -> {
                Link created = new Link(site, terms(true, hello, answer), deadlineNs, new Link.Opening() {
                    @Override
                    public void opened(Link opened) {
                        if (!result.complete(opened.handle())) {
                            opened.handle().abort();
                        }
                    }

                    @Override
                    public void failed(HawserException error) {
                        result.completeExceptionally(error);
                    }
                });
                link = handOver(host.links(), created) ? created : null;
            }
            case Control.Close close -> fail(Farewells.failure(peer(), close));
            case Control.AboutPath _ -> throw new Violation("it did not begin with a hello");
        }
    }

    @Override
    void failed(HawserException error) {
        result.completeExceptionally(error);
    }

    private void later(Runnable step) {
        loop().execute(() -> {
            if (isOpen()) {
                guarded(step);
            }
        });
    }

    private void abandon() {
        close();
        if (link != null) {
            link.handle().abort();
        }
    }

    private void resolve() {
        begin();
        if (!target.isUnresolved()) {
            onResolved(List.of(target.getAddress()));
            return;
        }
        loop().fabric().offload(() -> {
            try {
                List<InetAddress> addresses = loop().fabric().resolve(target.getHostString());
                later(() -> onResolved(addresses));
            } catch (FabricException e) {
                later(() -> fail(Failures.opening("could not resolve " + target.getHostString(), e)));
            }
        });
    }

    private void onResolved(List<InetAddress> addresses) {
        resolved = true;
        untried.addAll(addresses);
        tryNext();
    }

    private void tryNext() {
        InetSocketAddress address = new InetSocketAddress(untried.remove(), target.getPort());
        InetAddress from = Addresses.literal(options.get(Option.FROM)).orElse(null);
        try {
            connecting = Held.open(
                    this,
                    "socket",
                    "to " + Addresses.format(address),
                    () -> loop().fabric().connect(address, from));
            connecting.watch(Poller.WRITABLE, _ -> guarded(this::onConnected));
            loop().socketsBusy();
            if (!untried.isEmpty()) {
                patience.after((deadlineNs - loop().nowNs()) / (untried.size() + 1));
            }
        } catch (FabricException e) {
            onUnreachable(e);
        }
    }

    private void onImpatience() {
        onUnreachable(new FabricException("connect", Errno.ETIMEDOUT));
    }

    private void onUnreachable(FabricException error) {
        patience.cancel();
        if (connecting != null) {
            connecting.close();
            connecting = null;
        }
        if (untried.isEmpty() || connected) {
            fail(Failures.opening("could not reach " + peer(), error));
        } else {
            tryNext();
        }
    }

    private void onConnected() {
        Held<StreamSocket> socket = Objects.requireNonNull(connecting);
        try {
            socket.handle().finishConnect();
            patience.cancel();
            connected = true;
            converse(socket);
            send(hello, () -> {});
        } catch (FabricException e) {
            onUnreachable(e);
        }
    }
}
