package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;

/** A sending session, as the application holds it. */
final class Sender extends SessionHandle implements SendSession {
    Sender(SessionLink link) {
        super(link);
    }

    @Override
    public SendRegion acquire(Duration timeout) throws EasyRdmaException, InterruptedException {
        return new Empty(buffers, buffers.await("acquire", timeout, false, () -> buffers.takeIdle(true)));
    }

    @Override
    public int nextReceiveSize(Duration timeout) throws EasyRdmaException, InterruptedException {
        return buffers.await("waiting for the receiver", timeout, false, buffers::nextCredit);
    }

    @Override
    public void flush(Duration timeout) throws EasyRdmaException, InterruptedException {
        var _ = buffers.await("flush", timeout, false, buffers::flushed);
    }

    private static final class Empty extends HeldRegion implements SendRegion {
        Empty(Buffers buffers, Slot slot) {
            super(buffers, slot);
        }

        @Override
        public MemorySegment segment() {
            return slot().chunk().memory();
        }

        @Override
        public synchronized void queue(int size, Completion completion) throws EasyRdmaException {
            Slot slot = slot();
            if (size < 0 || size > slot.chunk().capacity()) {
                throw new IllegalArgumentException(size + " bytes are not within a region of "
                        + slot.chunk().capacity());
            }
            slot.length = size;
            slot.completion = Objects.requireNonNull(completion, "completion");
            try {
                buffers.queue(slot);
            } catch (EasyRdmaException e) {
                throw Errors.during("queue", e);
            }
            end();
        }
    }
}
