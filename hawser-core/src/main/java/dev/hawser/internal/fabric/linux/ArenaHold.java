package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;

/**
 * One claim that keeps an application's arena open. All claims on an arena in this process share one
 * {@link HoldThread}.
 */
final class ArenaHold implements Handle {
    /**
     * The claims by arena. The map's lock is held while a thread starts or ends, so that no close returns while an
     * older thread still holds the arena.
     */
    private static final Map<MemorySegment.Scope, Claims> HELD = new HashMap<>();

    private final MemorySegment.Scope scope;
    private final Claims claims;
    private boolean released;

    private static final class Claims {
        final HoldThread thread;
        int count;

        Claims(HoldThread thread) {
            this.thread = thread;
        }
    }

    private ArenaHold(MemorySegment.Scope scope, Claims claims) {
        this.scope = scope;
        this.claims = claims;
    }

    static Handle on(MemorySegment memory) throws FabricException {
        if (!memory.isNative()) {
            throw new FabricException(HoldThread.CALL, Errno.EFAULT, "the memory is on the heap");
        }
        MemorySegment.Scope scope = memory.scope();
        if (scope.equals(Arena.global().scope())) {
            return () -> {};
        }
        synchronized (HELD) {
            Claims claims = HELD.get(scope);
            if (claims == null) {
                claims = new Claims(HoldThread.holding(memory));
                HELD.put(scope, claims);
            }
            claims.count++;
            return new ArenaHold(scope, claims);
        }
    }

    @Override
    public void close() throws FabricException {
        synchronized (HELD) {
            if (!released) {
                released = true;
                claims.count--;
            }
            if (claims.count == 0) {
                HELD.remove(scope, claims);
                claims.thread.letGo();
            }
        }
    }
}
