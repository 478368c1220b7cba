package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.wire.Control;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gets a client a new TCP socket while its connection lives on RDMA alone. It runs on the connection's loop. */
public final class Redial implements Dial.Caller {
    /** An address to dial, and the one to dial it from. */
    public record Target(InetSocketAddress remote, @Nullable InetAddress from) {}

    private final Link link;
    private final Site site;
    private final Terms terms;
    private final List<Target> targets;
    private final Timer timer;
    private final Backoff backoff;
    private int attempts;

    Redial(Link link, Site site, Terms terms, List<Target> targets) {
        this.link = link;
        this.site = site;
        this.terms = terms;
        this.targets = targets;
        this.timer = link.timer(this::dial);
        this.backoff = Backoff.forPaths(site);
    }

    void start() {
        backoff.lost();
        timer.after(backoff.nextNs());
    }

    @Override
    public void greeted(Greeted greeted) {
        backoff.gained();
        link.resume(greeted.socket(), greeted.terms());
    }

    @Override
    public void failed(HawserException error) {
        if (link.isCarrying()) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "no new socket yet: " + error.getMessage());
            timer.after(backoff.nextNs());
        }
    }

    private void dial() {
        if (link.isCarrying()) {
            Target target = targets.get(++attempts % targets.size());
            Options options = terms.options().toBuilder()
                    .set(Option.HANDSHAKE_TIMEOUT, terms.options().get(Option.UPGRADE_TIMEOUT))
                    .build();
            Identity identity =
                    new Identity(options, terms.own().link(), terms.own().incarnation(), terms.rails());
            Control.Hello hello = Hellos.resuming(site, identity, attempts, terms.id());
            new Dial(site, target.remote(), target.from(), identity, hello, this).start(link);
        }
    }
}
