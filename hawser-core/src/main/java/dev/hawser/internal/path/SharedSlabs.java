package dev.hawser.internal.path;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.memory.Slab;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.Violation;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that one connection writes and its peer reads in place. Any thread may take one; all else runs on the loop.
 *
 * <p>Slabs are added when the traffic is worth it, and dropped when they go unused. Each is offered to the peer before its first use, and counts against the budgets of both nodes. If either has no room, the path copies through its ring instead.
 *
 * <p>An application may still be filling a buffer when the connection ends, so the pool belongs to the loop, and closes when its last buffer has come back.
 */
public final class SharedSlabs {
    static final int MAX_SLABS = 256;

    /** No slab of a pool is smaller. With the budget, this bounds the mappings that peers can cause. */
    static final int MIN_BYTES = 256 * 1024;

    /** An offset plus the length of a largest record must not overflow an int. */
    static final int MAX_BYTES = 1 << 30;

    enum State {
        NEW,
        OFFERED,
        ACCEPTED,
        DECLINED
    }

    /** One slab's memory, and what the peer knows of it. */
    final class SharedSlab implements Memory {
        final SharedMemory memory;
        State state = State.NEW;

        /** Its number in frames, unless it is new or declined. */
        int id;

        private boolean closed;

        SharedSlab(SharedMemory memory) {
            this.memory = memory;
        }

        @Override
        public MemorySegment segment() {
            return memory.segment();
        }

        @Override
        public boolean allowsUnchecked() {
            return memory.allowsUnchecked();
        }

        @Override
        public void close() throws FabricException {
            memory.close();
            if (!closed) {
                closed = true;
                budget.giveShared(segment().byteSize());
                if (state == State.OFFERED || state == State.ACCEPTED) {
                    dropped.set(id);
                    onDropped.run();
                }
            }
        }
    }

    private final Owner loopOwner;
    private final LocalIpc ipc;
    private final MemoryBudget budget;
    private final long trimNs;
    private final Runnable onDropped;
    private final Signal trimLater;

    /** The bytes of the buffers that were wanted and not there, since the last slab or trim. */
    private final AtomicLong missed = new AtomicLong();

    private final BitSet ids = new BitSet(0);
    private final BitSet dropped = new BitSet(0);
    private volatile @Nullable Pool pool;
    private @Nullable Timer trim;
    private @Nullable SharedSlab offered;

    /** Set when either end had no room for a slab, until the next trim. */
    private volatile boolean full;

    private volatile boolean retired;

    SharedSlabs(Owner loopOwner, LocalIpc ipc, MemoryBudget budget, long trimNs, Runnable onDropped) {
        this.loopOwner = loopOwner;
        this.ipc = ipc;
        this.budget = budget;
        this.trimNs = trimNs;
        this.onDropped = onDropped;
        this.trimLater = loopOwner.signal(this::trimLater);
    }

    /** Returns a buffer of a pool's {@code capacity} with one reference, or null if the caller should use an ordinary one. */
    public @Nullable Chunk take(int capacity) {
        Pool from = pool;
        Chunk chunk = from == null ? null : from.poll(capacity);
        // Checked after the poll, which may have found a buffer that the end of a log has just freed.
        if (retired) {
            if (chunk != null) {
                chunk.release();
            }
            return null;
        }
        return chunk != null || full || missed.addAndGet(capacity) < MIN_BYTES ? chunk : grow(capacity);
    }

    public static boolean contains(Chunk chunk) {
        return slabOf(chunk) != null;
    }

    /** Returns the slab that a chunk lies in, if it is a shared one. */
    static @Nullable SharedSlab slabOf(Chunk chunk) {
        return chunk.home() instanceof Slab slab && slab.memory() instanceof SharedSlab shared ? shared : null;
    }

    boolean awaitsAnswer() {
        return offered != null;
    }

    /** Numbers a new slab and sends its descriptor. Returns false if that failed, which counts as the peer's refusal. */
    boolean offer(SharedSlab slab, LocalSocket socket) {
        slab.id = ids.nextClearBit(0);
        try {
            if (slab.id < MAX_SLABS) {
                socket.send(new byte[1], slab.memory);
                ids.set(slab.id);
                slab.state = State.OFFERED;
                offered = slab;
                return true;
            }
        } catch (FabricException e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "a slab is not shared: " + e.getMessage());
        }
        decline(slab);
        return false;
    }

    void onAnswer(long id, boolean accepted) throws Violation {
        SharedSlab slab = offered;
        if (slab == null || slab.id != id) {
            throw new Violation("it answered for slab " + id + ", which was not offered");
        }
        offered = null;
        if (accepted) {
            slab.state = State.ACCEPTED;
            slab.memory.closeDescriptor();
        } else {
            ids.clear(slab.id);
            dropped.clear(slab.id);
            decline(slab);
        }
    }

    /** Returns a slab that the peer has mapped and that has gone since, or -1. */
    int nextDropped() {
        return offered != null ? -1 : dropped.nextSetBit(0);
    }

    void onDropSent(int id) {
        dropped.clear(id);
        ids.clear(id);
    }

    /** Hands out no more buffers. Call it before freeing any that are unconfirmed, since the peer may still read those. */
    public synchronized void retire() {
        retired = true;
    }

    /** The path has closed. */
    void close() {
        retire();
        // The first trim marks the free slabs, and the second closes them.
        trim();
        trim();
    }

    private synchronized @Nullable Chunk grow(int capacity) {
        if (retired) {
            return null;
        }
        Pool from = pool;
        if (from == null) {
            from = new Pool(loopOwner.loop(), "shared-pool", this::allocate, () -> missed.set(0));
            if (!loopOwner.tryAdopt(from)) {
                return null;
            }
            pool = from;
        }
        try {
            return from.take(capacity);
        } catch (FabricException _) {
            full = true;
            return null;
        } finally {
            trimLater.raise();
        }
    }

    private Memory allocate(long bytes) throws FabricException {
        if (!budget.takeShared(bytes)) {
            throw new FabricException("share a slab", Errno.ENOMEM);
        }
        try {
            return new SharedSlab(ipc.allocate((int) bytes));
        } catch (Throwable e) {
            budget.giveShared(bytes);
            throw e;
        }
    }

    private void decline(SharedSlab slab) {
        slab.state = State.DECLINED;
        full = true;
    }

    private void trimLater() {
        Pool from = Objects.requireNonNull(pool);
        if (from.isOpen()) {
            trim = trim != null ? trim : from.timer(this::trim);
            trim.noLaterThan(from.loop().nowNs() + trimNs);
        }
    }

    private void trim() {
        Pool from = pool;
        if (from == null || !from.isOpen()) {
            return;
        }
        var _ = from.trim();
        missed.set(0);
        if (full) {
            full = false;
            for (Slab slab : from.children(Slab.class)) {
                if (slab.memory() instanceof SharedSlab shared && shared.state == State.DECLINED) {
                    shared.state = State.NEW;
                }
            }
        }
        if (from.hasChildren()) {
            trimLater();
        } else if (retired) {
            from.close();
        }
    }
}
