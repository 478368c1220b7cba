package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An application's memory or a large slab, pinned in one domain. A large one is registered and deregistered on another thread. */
public final class RegionRegistration extends Owner implements Mapping {
    /** Pinning or unpinning more than this would hold up the loop. */
    public static final long ON_LOOP_BYTES = 4 * 1024 * 1024 + 4096;

    private final Domain domain;
    private final MemorySegment memory;
    private final int access;
    private final Consumer<FabricException> onRefusal;
    private final PinBudget.Share share;
    private final Set<Signal> waiting = new LinkedHashSet<>();
    private @Nullable MemoryRegion region;
    private boolean inCall;
    private boolean stuck;

    RegionRegistration(Domain domain, MemorySegment memory, int access, Consumer<FabricException> onRefusal) {
        super(domain.loop(), "registration");
        this.domain = domain;
        this.memory = memory;
        this.access = access;
        this.onRefusal = onRefusal;
        this.share = domain.budget().newShare();
    }

    /**
     * Returns whether the registration can be used. If not, {@code ready} is raised once it can be used or has
     * been refused.
     */
    public boolean isReady(Signal ready) {
        if (!isReady()) {
            waiting.add(ready);
        }
        return isReady();
    }

    public boolean isReady() {
        return region != null && isOpen();
    }

    /** Returns whether deregistration failed, so that the keys may still be valid. */
    public boolean isStuck() {
        return stuck;
    }

    public MemoryRegion region() {
        return Objects.requireNonNull(region);
    }

    @Override
    public long address() {
        return region().address();
    }

    @Override
    public int key() {
        return region().localKey();
    }

    Domain domain() {
        return domain;
    }

    boolean isWritable() {
        return (access & AccessFlags.LOCAL_WRITE) != 0;
    }

    void start() {
        try {
            share.reserve(domain.budget().spanOf(memory), PinBudget.Need.THROUGHPUT);
        } catch (FabricException e) {
            refuse(e);
            return;
        }
        ProtectionDomain into = domain.handle();
        if (isLarge()) {
            offload(() -> pin(into));
        } else {
            pin(into).run();
        }
    }

    @Override
    protected void stop() {
        unpinIfLarge();
    }

    @Override
    protected boolean settled() {
        return !inCall;
    }

    @Override
    protected void release() throws FabricException {
        share.giveBack();
        wake();
        if (region != null) {
            region.close();
        }
    }

    @Override
    protected void releaseFailed(Throwable error) {
        stuck = true;
        super.releaseFailed(error);
    }

    @Override
    protected String detail() {
        return Units.size(memory.byteSize());
    }

    @Override
    protected long pinnedBytes() {
        return share.bytes();
    }

    private boolean isLarge() {
        return memory.byteSize() > ON_LOOP_BYTES;
    }

    /** Registers the memory, on any thread. Returns the action that handles the outcome, which must run on the loop. */
    private Runnable pin(ProtectionDomain into) {
        try {
            MemoryRegion pinned = into.register(memory, access);
            return () -> {
                region = pinned;
                wake();
                unpinIfLarge();
            };
        } catch (FabricException e) {
            return () -> {
                domain.regionRefused(e);
                refuse(domain.budget().explain(e));
            };
        } catch (RuntimeException | Error e) {
            return () -> refuse(new FabricException("ibv_reg_mr", Errno.EIO, e.toString()));
        }
    }

    private void refuse(FabricException why) {
        onRefusal.accept(why);
        close();
        domain.warnOfRegion(memory.byteSize(), why);
    }

    private void unpinIfLarge() {
        MemoryRegion pinned = region;
        if (pinned != null && isLarge() && !isOpen()) {
            offload(() -> {
                try {
                    pinned.close();
                } catch (FabricException | RuntimeException | Error e) {
                    ErrorLog.LOG.log(Level.DEBUG, () -> "a release is left to the loop: " + e.getMessage());
                }
                return () -> {};
            });
        }
    }

    private void offload(Supplier<Runnable> call) {
        loop().fabric().offload(() -> {
            Runnable next = this::close;
            try {
                next = call.get();
            } finally {
                Runnable outcome = next;
                loop().execute(() -> {
                    inCall = false;
                    guarded(outcome);
                    advance();
                });
            }
        });
        inCall = true;
    }

    private void wake() {
        waiting.forEach(Signal::raiseOnLoop);
        waiting.clear();
    }
}
