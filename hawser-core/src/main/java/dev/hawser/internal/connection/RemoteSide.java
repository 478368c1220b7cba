package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.remote.Conduit;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.stream.StreamHandle;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A connection's remote memory, which is made when either end first uses it, and what that needs of the connection. */
final class RemoteSide implements Conduit {
    private final Link link;
    private final Site site;
    private final StreamContext context;
    private final Streams streams;
    private final Supplier<List<Berth>> berths;
    private volatile @Nullable RemoteMemory memory;

    RemoteSide(Link link, Site site, StreamContext context, Streams streams, Supplier<List<Berth>> berths) {
        this.link = link;
        this.site = site;
        this.context = context;
        this.streams = streams;
        this.berths = berths;
    }

    /** From any thread. */
    RemoteMemory memory() throws HawserException {
        streams.checkOpen();
        RemoteMemory made = makeOnce();
        if (made == null) {
            throw link.endReason();
        }
        return made;
    }

    /** Returns null if the connection has ended without it. */
    @Nullable
    RemoteMemory makeOnce() {
        RemoteMemory made = memory;
        return made != null ? made : make();
    }

    void onRailDown(int rail) {
        RemoteMemory made = memory;
        if (made != null) {
            made.onRailDown(rail);
        }
    }

    @Override
    public List<Berth> berths() {
        return berths.get();
    }

    @Override
    public long random() {
        return site.random();
    }

    @Override
    public long renew(long lease) {
        return site.renewals().applyAsLong(lease);
    }

    @Override
    public HawserException endReason() {
        return link.endReason();
    }

    @Override
    public void onViolation(Violation violation) {
        link.onViolation(violation);
    }

    @Override
    public void crashed(Throwable error) {
        link.crashed(error);
    }

    private synchronized @Nullable RemoteMemory make() {
        if (memory == null) {
            RemoteMemory made =
                    new RemoteMemory(this, context, new StreamHandle(streams.get(Service.STREAM), link.handle()));
            if (link.tryAdopt(made)) {
                made.start();
                memory = made;
            }
        }
        return memory;
    }
}
