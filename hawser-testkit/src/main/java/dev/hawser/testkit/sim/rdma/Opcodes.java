package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.QueuePairHandle;
import org.jspecify.annotations.Nullable;

/** The rules that a READ or a window bind must obey when it is posted. */
final class Opcodes {
    private Opcodes() {}

    /** Returns the rule that the request breaks, or null. */
    static @Nullable String brokenRule(Request request, boolean iwarp, int readsIssued) {
        if (request.binding != null) {
            boolean open = !request.binding.window().isClosed()
                    && !request.binding.region().isClosed();
            return open && request.entries.isEmpty() ? null : "a bind has a scatter entry, or names something closed";
        }
        if (request.opcode != Request.Opcode.READ) {
            return null;
        }
        if (readsIssued == 0) {
            return "a READ on a queue pair that issues none";
        }
        if (request.entries.size() > 1 || request.has(QueuePairHandle.INLINE)) {
            return "a READ has one scatter entry at most, and is never inline";
        }
        SimRegion target =
                request.entries.isEmpty() ? null : request.entries.getFirst().region();
        if (target != null && !target.allows(iwarp ? AccessFlags.REMOTE_WRITE : AccessFlags.LOCAL_WRITE)) {
            return "a READ's destination needs local write access, and on iWARP remote write access";
        }
        return null;
    }
}
