package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The owner of an RDMA-CM id whose calls never block: a listener, or a connect request with no queue pair yet. */
public abstract class CmIdOwner extends Owner implements CmEvents.User {
    private @Nullable CmEvents events;
    private @Nullable CmId id;
    private Runnable idClosed = () -> {};

    CmIdOwner(Loop loop, String kind) {
        super(loop, kind);
    }

    /** Takes ownership of an id, and receives its events from now on. */
    final void own(CmEvents from, CmId opened) {
        events = from;
        id = opened;
        idClosed = from.enrol(opened, this);
    }

    /** Forgets the id without closing it, after another owner has taken it over. */
    final void disown() {
        id = null;
    }

    final CmId id() {
        return Objects.requireNonNull(id);
    }

    final CmEvents events() {
        return Objects.requireNonNull(events);
    }

    @Override
    protected final void stop() {
        if (id != null) {
            events().forget(id);
        }
        whenClosed(idClosed);
    }

    @Override
    protected final void release() throws FabricException {
        if (id != null) {
            id.close();
        }
    }
}
