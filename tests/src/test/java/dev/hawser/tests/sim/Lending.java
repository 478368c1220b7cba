package dev.hawser.tests.sim;

import dev.hawser.Access;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;

/**
 * The remote memory of one end's application. It lends two blocks under two leases, one to read and one to write, and
 * takes them back at random times. It also uses what the other end has lent, and sends nothing on the streams.
 *
 * <p>Memory that has been taken back, and the destination of a read that has ended, is poisoned at once and must stay so.
 */
final class Lending {
    private static final byte POISON = (byte) 0xee;
    private static final int GUARD = 16;
    private static final Duration PATIENCE = Duration.ofMinutes(3);

    /** What was lent. Its memory has a guard at each end, which is not. */
    private record Block(MemorySegment memory, Lease lease, RemoteKey key) {
        MemorySegment lent() {
            return memory.asSlice(GUARD, key.size());
        }
    }

    private final End end;
    private final Node node;
    private final Model model;
    private final RandomGenerator random;
    private final List<Block> blocks = new ArrayList<>();
    private final List<MemorySegment> poisoned = new ArrayList<>();
    private final List<Region> regions = new ArrayList<>();
    private final List<CompletableFuture<?>> endings = new ArrayList<>();
    private int stepsLeft;
    private int underWay;
    private boolean started;
    private boolean writing;

    Lending(End end, Node node) {
        this.end = end;
        this.node = node;
        this.model = end.link.model;
        this.random = model.world.random();
        this.stepsLeft = model.transfers;
    }

    void start() {
        try {
            lend(Access.READ);
            lend(Access.WRITE);
        } catch (HawserException e) {
            end.refused("lending", e);
        }
        for (End side : end.peer() == null ? List.<End>of() : List.of(end, end.peer())) {
            side.lending.started = true;
            side.later(0, side.lending::step);
        }
    }

    /** Returns whether it has made all its transfers. */
    boolean isFinished() {
        return end.process().isDead() || (underWay == 0 && (stepsLeft == 0 || !started || end.hasEnded()));
    }

    boolean isOver() {
        return isFinished() && regions.isEmpty() && endings.stream().allMatch(CompletableFuture::isDone);
    }

    /** The connection has ended, which must end the leases too. */
    void ended() {
        regions.forEach(region -> endings.add(region.closeAsync()));
        regions.clear();
    }

    void verify() {
        for (MemorySegment memory : poisoned) {
            if (!isAll(memory, POISON)) {
                model.world.violation(end, "memory was touched after it had been handed back");
            }
        }
    }

    private void lend(Access access) throws HawserException {
        int size = 1 + random.nextInt(1 << random.nextInt(4, model.transfersRevoked ? 18 : 10));
        MemorySegment memory = Arena.ofAuto().allocate(size + 2L * GUARD).fill(POISON);
        poisoned.addAll(List.of(memory.asSlice(0, GUARD), memory.asSlice(GUARD + size)));
        memory.asSlice(GUARD, size).copyFrom(MemorySegment.ofArray(noise(size)));
        Region region = node.register(memory);
        regions.add(region);
        Lease lease = node.grant(Duration.ofNanos(
                model.transfersRevoked && random.nextBoolean() ? 1_000_000 + anyTimeNs() : PATIENCE.toNanos()));
        lease.tieTo(end.connection);
        endings.add(lease.ended());
        RemoteKey key;
        try {
            key = lease.expose(end.connection, region.slice(GUARD, size), access)
                    .key();
        } catch (HawserException.Closed e) {
            if (lease.isLive()) {
                throw e;
            }
            return;
        }
        Block block = new Block(memory, lease, key);
        blocks.add(block);
        model.onOutcome(end, lease.ended(), (_, _) -> poisoned.add(block.lent().fill(POISON)));
    }

    private void step() {
        List<Block> theirs = end.peer().lending.blocks;
        if (stepsLeft == 0 || end.hasEnded() || theirs.isEmpty()) {
            stepsLeft = 0;
            finishIfDone();
            return;
        }
        stepsLeft--;
        Block block = theirs.get(random.nextInt(theirs.size()));
        if (!writing || block.key.access() == Access.READ) {
            transfer(block);
        }
        if (stepsLeft == model.transfers / 2 || (model.transfersRevoked && random.nextInt(8) == 0)) {
            // Aimed at the transfer that has just begun.
            end.peer()
                    .later(
                            anyTimeNs() >> 8,
                            () -> model.deadline(
                                    end.peer().process(), "revoke", Duration.ofSeconds(1), block.lease.revokeAsync()));
        }
        end.later(model.transfersRevoked ? anyTimeNs() : 400_000, this::step);
    }

    /** Writes go one at a time, since they would have no order. */
    private void transfer(Block block) {
        boolean write = block.key.access() == Access.WRITE;
        int offset = random.nextInt((int) block.key.size());
        int length = 1 + random.nextInt((int) block.key.size() - offset);
        MemorySegment remote = block.lent().asSlice(offset, length);
        MemorySegment local = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_BYTE, noise(length));
        byte[] before = remote.toArray(ValueLayout.JAVA_BYTE);
        boolean hasty = model.transfersRevoked && random.nextInt(6) == 0;
        Duration timeout = hasty ? Duration.ofNanos(anyTimeNs() >> 8) : PATIENCE;
        boolean wasTakenBack = block.lease.ended().isDone();
        Region region;
        try {
            region = node.register(local);
        } catch (HawserException e) {
            end.refused("register", e);
            return;
        }
        CompletableFuture<Void> done =
                end.connection.transferAsync(List.of(new Transfer(write, block.key, offset, region)), timeout);
        model.deadline(end.process(), "a transfer", timeout.plusSeconds(1), done);
        endings.add(region.closeAsync());
        underWay++;
        writing |= write;
        model.onOutcome(end, done, (_, error) -> {
            underWay--;
            writing &= !write;
            if (error == null && wasTakenBack) {
                model.world.violation(end, "a transfer succeeded after its lease had ended");
            } else if (error == null) {
                boolean right = write
                        ? local.mismatch(remote) < 0 || !block.lease.isLive()
                        : local.mismatch(MemorySegment.ofArray(before)) < 0;
                if (!right) {
                    model.world.violation(end, "a " + (write ? "write" : "read") + " moved the wrong bytes");
                }
            } else if (error instanceof HawserException.Denied ? block.lease.isLive() : !hasty) {
                end.refused("a transfer", error);
            }
            poisoned.add(local.fill(POISON));
            finishIfDone();
        });
    }

    private void finishIfDone() {
        if (isFinished()) {
            end.later(0, end::readerFinished);
            end.peer().later(0, end.peer()::readerFinished);
        }
    }

    private long anyTimeNs() {
        return random.nextLong(1L << random.nextInt(12, 30));
    }

    private byte[] noise(int size) {
        return Noise.bytes(size, model.newId());
    }

    private static boolean isAll(MemorySegment memory, byte value) {
        return memory.mismatch(
                        MemorySegment.ofArray(new byte[(int) memory.byteSize()]).fill(value))
                < 0;
    }
}
