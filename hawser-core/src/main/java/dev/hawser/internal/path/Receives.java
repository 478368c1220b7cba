package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.MessageQueuePair;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Decides which receives a queue pair has posted, and when the peer is told of them.
 *
 * <p>An idle path has a few tiny receives. With traffic it gets {@code receive-depth} small ones, and large ones while large frames arrive. A posted receive cannot be withdrawn, so each change takes effect as the old receives are used.
 *
 * <p>A range of a large message gets a <em>placed</em> receive, in the message's own buffer. The peer has to use up the receives before that one, so only a few others are posted between them.
 */
final class Receives {
    /** With fewer receives than this, the queue has no room for placed ones. */
    static final int LEAST_DEPTH_FOR_PLACING = 8;

    /** The receives that follow the last placed one. The peer can use all but one of them for frames. */
    private static final int AFTER_PLACED = 3;

    /** While pinned memory is scarce, a path leaves free buffers beyond this many for the paths that come after it. */
    private static final int DEPTH_WHEN_SCARCE = 8;

    /** This many DATA frames between two ticks are worth a full queue of small receives. */
    private static final int BUSY_FRAMES = 16;

    /** Small receives are kept this many times as long as large ones, since every change costs some thirty frames. */
    private static final int SMALL_LASTS_LONGER = 5;

    private final MessageQueuePair queuePair;
    private final Device device;
    private final int depth;
    private final long idleNs;
    private final @Nullable Chunk[] tiny = new Chunk[Credits.TINY_COUNT];
    private final Queue<Placement> placements = new ArrayDeque<>(0);

    /** The lengths of {@link #placements}, in a ring. */
    private int[] placedLengths = {};

    private int firstPlaced;

    /** Whether another placed receive will soon bring the peer a credit, so that one is enough for now. */
    private boolean moreToPlace;

    /** The size to post, as a kind of credit. */
    private int size = Credits.TINY;

    /** The most receives to post after the last placed one. It grows with DATA frames, and falls with each placement. */
    private int limit;

    /** The receives that were posted when credits were last returned, and how many of those follow the last placed one. */
    private int level;

    private int tail;

    /** How many of those have been used since. */
    private int used;

    private int usedByOthers;

    /** At this many used receives, a frame that goes anyway returns credits. At {@link #dueAt}, a CREDIT frame does. */
    private int repostAt;

    private int dueAt;

    /** Whether the whole queue has buffers of {@link #size}, which can be posted again as they are. */
    private boolean steady;

    /** How many more receives must be used before none is larger than {@link #size}. */
    private int oversized;

    private int dataFrames;
    private boolean sawLarge;
    private long lastDataNs;
    private long lastLargeNs;

    Receives(MessageQueuePair queuePair, int depth, long idleNs) {
        this.queuePair = queuePair;
        this.device = queuePair.local().device();
        this.depth = depth;
        this.limit = depth;
        this.idleNs = idleNs;
    }

    /** Stages the receives of {@link Credits#first}. */
    void open(Chunk home) throws FabricException {
        for (int i = 0; i < tiny.length; i++) {
            tiny[i] = home.part(MessageQueuePair.HOME_BYTES / 2 + i * Credits.TINY_BYTES, Credits.TINY_BYTES);
        }
        for (long first = Credits.first(depth); first != Credits.NONE; first = Credits.spend(first)) {
            var _ = stage(
                    Credits.next(first) == Credits.TINY
                            ? takeTiny()
                            : device.takeBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL));
        }
        plan();
    }

    /** Returns whether the peer had a credit for the frame that has just arrived. */
    boolean hadCredit() {
        return used < level;
    }

    /** Counts a receive whose frame has been handled, and returns {@link #isDue}. */
    boolean onUsed() {
        return ++used >= dueAt;
    }

    /** Notes that the frame being handled is not DATA. */
    void onOtherFrame() {
        usedByOthers++;
    }

    /** Notes traffic that needs a full queue of receives of this kind. */
    void onNeed(int kind) {
        sawLarge |= kind == Credits.LARGE;
        dataFrames |= 1;
        if (kind > size) {
            setSize(kind);
        }
    }

    /** Returns whether the peer has so few credits that a frame should be sent just to return some. */
    boolean isDue() {
        return used >= dueAt;
    }

    /** Stages free receives if enough have been used, and returns the field of credits for them. */
    int repostIfWorthwhile() {
        return used >= repostAt ? repost() : 0;
    }

    int repost() {
        if (!steady) {
            countUsed();
            return topUp();
        }
        int count = used;
        queuePair.stageReceivesAgain(count);
        dataFrames |= count - usedByOthers;
        used = 0;
        usedByOthers = 0;
        return Credits.field(size, count);
    }

    /**
     * Returns whether there is room for a placed receive and the one that must follow it. From now on the room that comes free is kept for those.
     */
    boolean reserveRoomToPlace() {
        if (limit > AFTER_PLACED) {
            limit = AFTER_PLACED;
            plan();
        }
        releaseUsed();
        return level - used + 2 <= depth && freeTiny() != null;
    }

    /** Stages a placed receive, and others after it. Returns the field of credits for the others. {@code more} says that further ranges are waiting. */
    int place(Placement placement, Chunk buffer, int offset, int length, boolean more) {
        countUsed();
        onNeed(Credits.SMALL);
        moreToPlace = more;
        limit = AFTER_PLACED;
        queuePair.stagePlacedReceive(buffer, offset, length);
        placedLengths = placedLengths.length > 0 ? placedLengths : new int[depth];
        placedLengths[(firstPlaced + placements.size()) % depth] = length;
        placements.add(placement);

        level++;
        tail = 0;
        return topUp();
    }

    int oldestPlacedLength() {
        return placedLengths[firstPlaced];
    }

    Placement takeOldestPlaced() {

        firstPlaced = (firstPlaced + 1) % depth;
        usedByOthers++;
        return placements.remove();
    }

    boolean holdsWhatIsWantedBack() {
        return placements.stream().anyMatch(Placement::isWantedBack);
    }

    boolean isTiny() {
        return size == Credits.TINY;
    }

    /** Chooses a smaller size if the traffic allows. Returns true if a frame from the peer would then free memory. */
    boolean shrink(long nowNs) {
        lastDataNs = dataFrames > 0 || used > usedByOthers ? nowNs : lastDataNs;
        lastLargeNs = sawLarge ? nowNs : lastLargeNs;
        dataFrames = 0;
        sawLarge = false;
        usedByOthers = Math.max(usedByOthers, used);
        releaseUsed();
        int enough = nowNs - lastLargeNs < idleNs
                ? Credits.LARGE
                : nowNs - lastDataNs < SMALL_LASTS_LONGER * idleNs ? Credits.SMALL : Credits.TINY;
        if (enough < size) {
            oversized = level;
            setSize(enough);
        }
        return oversized > 0;
    }

    private void setSize(int kind) {
        oversized = kind > size ? 0 : oversized;
        size = kind;
        plan();
    }

    private void countUsed() {
        int data = used - usedByOthers;
        dataFrames += data;
        limit = Math.min(depth, limit + 2 * data);
        if (size == Credits.TINY && dataFrames >= BUSY_FRAMES) {
            setSize(Credits.SMALL);
        }
        oversized = Math.max(0, oversized - used);
        level -= used;
        tail = Math.min(tail, level);
        used = 0;
        usedByOthers = 0;
    }

    private int topUp() {
        queuePair.releaseNextReceives(depth - level);
        int field = 0;
        for (int kind = size; kind >= Credits.TINY; kind--) {
            while (tail < target() && level < depth && stage(take(kind))) {
                field += Credits.field(kind, 1);
            }
        }
        plan();
        return field;
    }

    private int target() {
        return moreToPlace && placements.size() > 1 ? 1 : Math.min(limit, isTiny() ? Credits.TINY_COUNT : depth);
    }

    /**
     * Sets the thresholds. A CREDIT frame must be due before the peer is down to its last credit, and must return at least two, or two ends would answer each other's for ever.
     */
    private void plan() {
        steady = level == depth
                && limit == depth
                && placements.isEmpty()
                && !isTiny()
                && queuePair.receivesAreAll(Credits.bytes(size));
        oversized = steady ? 0 : oversized;
        int usual = size == Credits.LARGE ? level / 6 : level - (level >> 2);
        int wanted = Math.min(limit, isTiny() ? Credits.TINY_COUNT : depth);
        dueAt = Math.max(2, Math.min(level - 1, Math.max(usual, level - wanted + 2)));
        repostAt = oversized > 0 ? 1 : Math.min(dueAt, (level >> 2) + 1);
    }

    private @Nullable Chunk take(int kind) {
        if (kind == Credits.TINY) {
            return takeTiny();
        }
        if (level >= DEPTH_WHEN_SCARCE && device.budget().isScarce()) {
            return null;
        }
        boolean essential = kind == Credits.SMALL && level < Credits.TINY_COUNT;
        return device.spareBuffer(
                Credits.bytes(kind), essential ? PinBudget.Need.ESSENTIAL : PinBudget.Need.THROUGHPUT);
    }

    private void releaseUsed() {
        queuePair.releaseNextReceives(steady ? 0 : depth - level + used);
    }

    private @Nullable Chunk takeTiny() {
        Chunk buffer = freeTiny();
        if (buffer != null) {
            buffer.retain();
        }
        return buffer;
    }

    private @Nullable Chunk freeTiny() {
        for (Chunk buffer : tiny) {
            if (buffer != null && !buffer.isShared()) {
                return buffer;
            }
        }
        return null;
    }

    /** Takes over the caller's reference. Returns false if there is no buffer. */
    private boolean stage(@Nullable Chunk buffer) {
        if (buffer == null) {
            return false;
        }
        try {
            queuePair.stageReceive(buffer, 0, buffer.capacity());
        } finally {
            buffer.release();
        }
        level++;
        tail++;
        return true;
    }
}
