package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A hold on an application's arena, which lasts while any claim on it is open. The Linux fabric's hold makes closing
 * the arena throw. This one cannot do that, so it reports a violation if the arena was closed.
 */
public final class SimHold extends Pages {
    private static final Thread OTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

    private final MemorySegment.Scope scope;
    private int claims;

    private final class Claim implements Handle {
        private boolean givenUp;

        @Override
        public void close() throws FabricException {
            if (!givenUp) {
                if (claims == 1) {
                    SimHold.this.close();
                }
                claims--;
                givenUp = true;
            }
        }
    }

    private SimHold(SimProcess process, MemorySegment.Scope scope) {
        super(process, Kind.HOLD);
        this.scope = scope;
        process.blocks().add(this);
    }

    /** A heap segment counts as an arena of its own, together with its slices. */
    public static Handle claim(SimProcess process, MemorySegment memory) throws FabricException {
        process.enter(Call.HOLD);
        if (!memory.scope().isAlive() || !memory.isAccessibleBy(OTHER_THREAD)) {
            throw process.failure(Call.HOLD, Errno.EFAULT);
        }
        SimHold hold = process.blocks().stream()
                .filter(pages -> pages instanceof SimHold && pages.holds(memory, null))
                .map(SimHold.class::cast)
                .findFirst()
                .orElseGet(() -> new SimHold(process, memory.scope()));
        hold.claims++;
        return hold.new Claim();
    }

    @Override
    boolean holds(MemorySegment part, @Nullable Object base) {
        return part.scope().equals(scope);
    }

    @Override
    protected void checkClose(Call call) {
        super.checkClose(call);
        if (!scope.isAlive()) {
            world.violation(this, "its arena was closed while it was held, which throws on Linux");
        }
    }

    @Override
    protected void release() {
        process.blocks().remove(this);
    }
}
