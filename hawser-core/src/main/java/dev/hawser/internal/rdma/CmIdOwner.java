package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The owner of an id on which no call blocks: a listener, or a request that has no queue pair yet. */
public abstract class CmIdOwner extends Owner implements CmEvents.User {
    private @Nullable CmEvents events;
    private @Nullable CmId id;
    private Runnable idClosed = () -> {};

    CmIdOwner(Loop loop, String kind) {
        super(loop, kind);
    }

    /** Takes over an id, whose events come here from now on. */
    final void own(CmEvents from, CmId opened) {
        events = from;
        id = opened;
        idClosed = from.enrol(opened, this);
    }

    /** Gives the id up, once something else has become its owner. */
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
