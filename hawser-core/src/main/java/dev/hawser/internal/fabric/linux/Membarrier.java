package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Fabric;
import java.util.concurrent.atomic.AtomicBoolean;

/** A memory fence on all of the process's threads. */
final class Membarrier {
    private static final AtomicBoolean ASKED = new AtomicBoolean();
    private static volatile boolean registered;

    private Membarrier() {}

    /** Registering waits for all CPUs, which takes milliseconds, so another thread does it. A sandbox may forbid it. */
    static boolean isReady(Fabric fabric) {
        if (!ASKED.get() && ASKED.compareAndSet(false, true)) {
            fabric.offload(() -> registered = call(Abi.MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && call(Abi.MEMBARRIER_CMD_PRIVATE_EXPEDITED));
        }
        return registered;
    }

    static void fence() {
        if (!call(Abi.MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
            throw new IllegalStateException("membarrier failed, although it has worked before");
        }
    }

    private static boolean call(int command) {
        return LibC.SYSCALL.call(Abi.SYS_membarrier, command, 0) == 0;
    }
}
