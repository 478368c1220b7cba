package dev.hawser.internal.connection;

import dev.hawser.Access;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.owner.Owner;

/** A connection, as a lease sees it when it lends memory. */
public interface RegionExposer {
    /**
     * Exposes a region under {@code lease}, from any thread. The result is {@code Owned}, and is what {@link
     * Owner#item} returns for its entry.
     */
    Exposure expose(Owner lease, Region region, Access access) throws HawserException;
}
