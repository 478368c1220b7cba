package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import org.jspecify.annotations.Nullable;

/** A type 2 memory window. */
final class SimWindow extends SimHandle implements MemoryWindow {
    /** What a bind asks for. */
    record Binding(
            SimWindow window,
            int key,
            SimQueuePair queuePair,
            SimRegion region,
            long address,
            long length,
            int access) {
        boolean admits(SimQueuePair through, int flag, long from, int bytes) {
            return through == queuePair && (access & flag) != 0 && from >= address && from - address <= length - bytes;
        }
    }

    final SimDomain domain;
    private final int index;
    private int invalidations;
    private @Nullable Binding binding;

    SimWindow(SimProcess process, SimDomain domain) {
        super(process, Kind.WINDOW, domain);
        this.domain = domain;
        this.index = domain.context.device.newKey();
    }

    @Nullable
    Binding binding() {
        return binding;
    }

    /** Carries out a bind, or returns false. A window that was closed meanwhile fails the bind, but is no violation. */
    boolean bind(Binding asked) {
        String rule = brokenRule(asked);
        if (rule != null) {
            world.violation(this, rule);
        } else if (!isClosed() && !asked.region.isClosed()) {
            binding = asked;
            world.log(this, "is bound to", asked.region);
            return true;
        }
        return false;
    }

    /** Called when an invalidation is staged, so that the next bind has a new key. */
    void nextKey() {
        if (++invalidations > KEYS) {
            world.violation(this, "a key of it has come round again, so a late request could use it");
        }
    }

    /** Carries out a local invalidation, or returns false. */
    boolean invalidate(SimQueuePair through) {
        if (isClosed()) {
            return false;
        }
        if (binding == null || binding.queuePair != through) {
            world.violation(this, "it is invalidated through a queue pair that it is not bound to");
            return false;
        }
        binding = null;
        world.log(this, "is invalidated");
        return true;
    }

    private @Nullable String brokenRule(Binding asked) {
        SimRegion region = asked.region;
        if (binding != null) {
            return "it is bound already";
        }
        if (region.domain != domain || asked.queuePair.domain != domain) {
            return "its region or its queue pair is of another domain";
        }
        if (!region.allows(AccessFlags.WINDOW_BIND)) {
            return region + " allows no windows";
        }
        if ((asked.access & AccessFlags.REMOTE_WRITE) != 0 && !region.allows(AccessFlags.LOCAL_WRITE)) {
            return "remote write access needs a region with local write access";
        }
        return asked.length > 0 && region.contains(asked.address, asked.length)
                ? null
                : "it is empty, or not inside " + region;
    }

    @Override
    public int remoteKey() {
        return index + (invalidations + 2) % 256;
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        domain.context.needHardware(call);
    }

    @Override
    protected void release() {
        domain.forget(this);
    }
}
