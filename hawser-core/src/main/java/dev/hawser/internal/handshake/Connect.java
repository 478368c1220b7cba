package dev.hawser.internal.handshake;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One {@code connect}: a dial, and then the connection that it leads to, for as long as the caller wants them. */
public final class Connect implements Dial.Caller, Link.Opening {
    private final Host host;
    private final Site site;
    private final @Nullable InetAddress from;
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private Optional<Link> link = Optional.empty();

    private Connect(Host host, Options options) {
        this.host = host;
        this.site = host.nextSite();
        this.from = Addresses.literal(options.get(Option.FROM)).orElse(null);
    }

    /** Starts from any thread. Cancelling the future abandons the attempt. */
    public static CompletableFuture<Connection> start(Host host, InetSocketAddress target, Options options) {
        Connect connect = new Connect(host, options);
        Dial dial = new Dial(connect.site, target, connect.from, Identity.plain(options, host.incarnation()), connect);
        if (!dial.start(host.links())) {
            return CompletableFuture.failedFuture(new HawserException.Closed("the node is closed", null));
        }
        var _ = connect.result.whenComplete((_, _) -> {
            if (connect.result.isCancelled()) {
                dial.loop().execute(() -> {
                    dial.close();
                    connect.link.ifPresent(abandoned -> abandoned.handle().abort());
                });
            }
        });
        return connect.result;
    }

    @Override
    public void greeted(Greeted greeted) {
        link = greeted.connect(
                host,
                site,
                host.links(),
                List.of(new Redial.Target(greeted.terms().remote(), from)),
                this);
    }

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
}
