package dev.hawser.internal.connection;

import dev.hawser.HawserException;
import dev.hawser.internal.remote.ConnectionServices;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.stream.StreamHandle;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Creates a connection's {@link RemoteMemory} when either end first uses it, and gives it access to the connection. */
final class LazyRemoteMemory implements ConnectionServices {
    private final ConnectionState connection;
    private final LoopResources resources;
    private final StreamContext context;
    private final Streams streams;
    private final Supplier<List<RailEndpoint>> railEndpoints;
    private volatile @Nullable RemoteMemory memory;

    LazyRemoteMemory(
            ConnectionState connection,
            LoopResources resources,
            StreamContext context,
            Supplier<List<RailEndpoint>> railEndpoints) {
        this.connection = connection;
        this.resources = resources;
        this.context = context;
        this.streams = connection.streams();
        this.railEndpoints = railEndpoints;
    }

    /** From any thread. */
    RemoteMemory memory() throws HawserException {
        streams.checkOpen();
        RemoteMemory made = makeOnce();
        if (made == null) {
            throw connection.endReason();
        }
        return made;
    }

    /** Returns the remote memory, creating it if necessary, or null if the connection ended before it was created. */
    @Nullable
    RemoteMemory makeOnce() {
        RemoteMemory made = memory;
        return made != null ? made : make();
    }

    boolean isLending() {
        RemoteMemory made = memory;
        return made != null && made.isLending();
    }

    void onRailDown(int rail) {
        RemoteMemory made = memory;
        if (made != null) {
            made.onRailDown(rail);
        }
    }

    @Override
    public List<RailEndpoint> railEndpoints() {
        return railEndpoints.get();
    }

    @Override
    public int railCount() {
        return connection.negotiated().railCount();
    }

    @Override
    public long random() {
        return resources.random();
    }

    @Override
    public long renew(long lease) {
        return resources.renewLease(lease);
    }

    @Override
    public HawserException endReason() {
        return connection.endReason();
    }

    @Override
    public void onViolation(Violation violation) {
        connection.onViolation(violation);
    }

    @Override
    public void crashed(Throwable error) {
        connection.crashed(error);
    }

    private synchronized @Nullable RemoteMemory make() {
        if (memory == null) {
            RemoteMemory made =
                    new RemoteMemory(this, context, new StreamHandle(streams.get(Service.STREAM), connection.handle()));
            if (connection.tryAdopt(made)) {
                made.start();
                memory = made;
            }
        }
        return memory;
    }
}
