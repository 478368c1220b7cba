package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;
import java.time.Duration;

/** A receiving session, as the application holds it. */
final class Receiver extends SessionHandle implements ReceiveSession {
    private volatile boolean polling;

    Receiver(SessionLink link) {
        super(link);
    }

    /** With one CPU, spinning would only keep the loop from running. */
    @Override
    public ReceivedRegion receive(Duration timeout) throws EasyRdmaException, InterruptedException {
        boolean spin = polling && link.host().processors() > 1;
        return new Filled(buffers, buffers.await("receive", timeout, spin, buffers::takeFilled));
    }

    @Override
    public void setPolling(boolean value) {
        polling = value;
    }

    @Override
    public boolean isPolling() {
        return polling;
    }

    private static final class Filled extends HeldRegion implements ReceivedRegion {
        Filled(Buffers buffers, Slot slot) {
            super(buffers, slot);
        }

        @Override
        public MemorySegment segment() {
            return slot().chunk().memory().asSlice(0, slot().length);
        }
    }
}
