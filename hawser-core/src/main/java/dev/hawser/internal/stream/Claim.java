package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.FabricException;

/** The loan of the place where a stream's next record goes. Each stream has one, for its loop. */
final class Claim extends Loan {
    private final Outbox outbox;
    private final FrameBuilder frames;

    Claim(Outbox outbox, FrameBuilder frames) {
        this.outbox = outbox;
        this.frames = frames;
    }

    Loan take(int size) throws FabricException {
        int at = frames.claim(size);
        return lend(frames.tail().memory(), at, size);
    }

    @Override
    void commit(int length, int tag) throws HawserException {
        outbox.commitClaim(offset, length, tag);
    }

    @Override
    void cancel() {
        frames.dropClaim();
    }
}
