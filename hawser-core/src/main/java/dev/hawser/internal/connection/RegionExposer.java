package dev.hawser.internal.connection;

import dev.hawser.Access;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.owner.Owner;

/** The part of a connection that a lease uses to expose memory to the peer. */
public interface RegionExposer {
    /**
     * Exposes a region under {@code lease}, from any thread. The result implements {@code Owned}, and its owner's
     * {@link Owner#item} returns that same object.
     */
    Exposure expose(Owner lease, Region region, Access access) throws HawserException;
}
