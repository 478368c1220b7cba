package dev.hawser.internal.path;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The peer's slabs that this end has mapped, by their numbers. The path owns the mappings. */
final class PeerSlabs {
    /** Mapping and unmapping are slow, so offers beyond {@link SharedSlabs#MAX_SLABS} in this time are declined. */
    private static final long PERIOD_NS = 1_000_000_000;

    private final Owner path;
    private final MemoryBudget budget;
    private final List<@Nullable HandleOwner<Memory>> mapped = new ArrayList<>(0);
    private long periodEndNs;
    private int mappedInPeriod;

    PeerSlabs(Owner path, MemoryBudget budget) {
        this.path = path;
        this.budget = budget;
    }

    /** Maps the memory that the socket has received, and returns false if this node has no room for it. */
    boolean map(long id, long bytes, LocalSocket socket) throws Violation {
        if (id < 0
                || id >= SharedSlabs.MAX_SLABS
                || find(id) != null
                || bytes < SharedSlabs.MIN_BYTES
                || bytes > SharedSlabs.MAX_BYTES) {
            throw new Violation(
                    "it offered " + bytes + " bytes as slab " + id + ", which is in use or outside the limits");
        }
        if (!isWithinRate() || !budget.takeShared(bytes)) {
            socket.dropReceived();
            return false;
        }
        HandleOwner<Memory> slab = null;
        try {
            slab = HandleOwner.open(path, "peer-slab", Units.size(bytes), () -> socket.mapReceived((int) bytes));
        } catch (FabricException e) {
            if (e.errno() == Errno.EINVAL) {
                throw new Violation("its slab " + id + " was refused: " + e.getMessage());
            }
            return false;
        } finally {
            if (slab == null) {
                budget.giveShared(bytes);
            }
        }
        slab.whenClosed(() -> budget.giveShared(bytes));
        while (mapped.size() <= id) {
            mapped.add(null);
        }
        mapped.set((int) id, slab);
        return true;
    }

    Memory get(long id) throws Violation {
        return require(id).handle();
    }

    void drop(long id) throws Violation {
        require(id).close();
        mapped.set((int) id, null);
    }

    private HandleOwner<Memory> require(long id) throws Violation {
        HandleOwner<Memory> slab = find(id);
        if (slab == null) {
            throw new Violation("it named slab " + id + ", which is not shared");
        }
        return slab;
    }

    private @Nullable HandleOwner<Memory> find(long id) {
        return id >= 0 && id < mapped.size() ? mapped.get((int) id) : null;
    }

    private boolean isWithinRate() {
        if (path.loop().nowNs() >= periodEndNs) {
            periodEndNs = path.loop().nowNs() + PERIOD_NS;
            mappedInPeriod = 0;
        }
        return ++mappedInPeriod <= SharedSlabs.MAX_SLABS;
    }
}
