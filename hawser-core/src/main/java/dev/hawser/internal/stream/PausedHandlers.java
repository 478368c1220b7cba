package dev.hawser.internal.stream;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.MemoryBudget;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * The message handlers of one loop that wait, in order, until their node has memory for what they may send.
 * Runs on the loop.
 */
public final class PausedHandlers implements MemoryBudget.Holder {
    private static final int PER_TURN = 64;

    private final MemoryBudget budget;
    private final MemoryBudget.Account turn;
    private final Queue<Inbox> line = new ArrayDeque<>();
    private final Signal resume;

    public PausedHandlers(Loop loop, MemoryBudget budget) {
        this.budget = budget;
        this.turn = budget.openForHandlers(this);
        this.resume = new Signal(loop, this::resume);
        budget.countLoop(1);
    }

    public MemoryBudget budget() {
        return budget;
    }

    /** The loop has ended. */
    public void close() {
        turn.close();
        line.clear();
        budget.countLoop(-1);
    }

    @Override
    public void onReserveTurn() {
        resume.raise();
    }

    @Override
    public void onStalled() {
        throw new AssertionError("this account takes no memory");
    }

    void add(Inbox inbox) {
        line.add(inbox);
        if (line.size() == 1) {
            resume.raiseOnLoop();
        }
    }

    void tick(long nowNs, long peerTimeoutNs) {
        turn.endStalledHolders(nowNs, peerTimeoutNs);
    }

    private void resume() {
        if (line.isEmpty() || !turn.awaitTurn()) {
            return;
        }
        try {
            for (int i = Math.min(line.size(), PER_TURN); i > 0 && !budget.pausesHandlers(); i--) {
                line.remove().resumeHandler();
            }
        } finally {
            turn.leaveLine();
            if (!line.isEmpty()) {
                resume.raiseOnLoop();
            }
        }
    }
}
