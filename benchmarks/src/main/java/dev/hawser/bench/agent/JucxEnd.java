package dev.hawser.bench.agent;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;

/** A UCX worker for one thread, with registered buffers for a ring of tagged receives and a ring of sends. */
final class JucxEnd {
    static final int RING = 32;
    private static final long WAKE_EVERY_NS = 20_000_000;

    final UcpWorker worker;

    private final boolean spin;
    private final MemorySegment memory = Arena.global().allocate(2L * RING * Library.MAX_SIZE, 4096);
    private final UcpRequest[] receives = new UcpRequest[RING];
    private final @Nullable UcpRequest[] sends = new UcpRequest[RING];
    private int received;
    private int sent;

    JucxEnd(boolean spin) {
        this.spin = spin;
        UcpContext context = new UcpContext(
                spin
                        ? new UcpParams().requestTagFeature()
                        : new UcpParams().requestTagFeature().requestWakeupFeature());
        this.worker = context.newWorker(new UcpWorkerParams());
        context.memoryMap(new UcpMemMapParams().setAddress(memory.address()).setLength(memory.byteSize()));
        for (int slot = 0; slot < RING; slot++) {
            post(slot);
        }
        if (!spin) {
            Thread.ofPlatform().daemon().start(this::wakeNowAndThen);
        }
    }

    /** Makes progress, or waits until it can. */
    void progress() throws Exception {
        if (worker.progress() == 0 && !spin) {
            worker.waitForEvents();
        }
    }

    void await(UcpRequest request) throws Exception {
        while (!request.isCompleted()) {
            progress();
        }
    }

    /** Returns the oldest receive's request if it is complete. Its bytes stay until {@link #release}. */
    @Nullable
    UcpRequest arrived() {
        return receives[received].isCompleted() ? receives[received] : null;
    }

    long stampAt(long offset) {
        return memory.get(ValueLayout.JAVA_LONG_UNALIGNED, offsetOf(received) + offset);
    }

    MemorySegment message(int size) {
        return memory.asSlice(offsetOf(received), size);
    }

    void release() {
        post(received);
        received = (received + 1) % RING;
    }

    /** Sends the oldest receive's bytes from where they lie. */
    UcpRequest echo(UcpEndpoint to, int size) {
        return to.sendTaggedNonBlocking(memory.address() + offsetOf(received), size, 0, null);
    }

    boolean canSend() {
        UcpRequest previous = sends[sent];
        return previous == null || previous.isCompleted();
    }

    void send(UcpEndpoint to, long tag, long stamp, int size) {
        long at = offsetOf(RING + sent);
        if ((stamp & Checker.WHOLE) != 0) {
            MemorySegment.copy(Checker.PATTERN, 0, memory, at, size);
        }
        memory.set(ValueLayout.JAVA_LONG_UNALIGNED, at, stamp);
        memory.set(ValueLayout.JAVA_LONG_UNALIGNED, at + size - Long.BYTES, stamp);
        sends[sent] = to.sendTaggedNonBlocking(memory.address() + at, size, tag, null);
        sent = (sent + 1) % RING;
    }

    /**
     * Once in some thousands of waits the worker misses its wake-up, and would sleep for ever. Probably a completion comes
     * between its last poll and its arming, for which Soft-RoCE raises no event.
     */
    private void wakeNowAndThen() {
        while (true) {
            LockSupport.parkNanos(WAKE_EVERY_NS);
            worker.signal();
        }
    }

    private void post(int slot) {
        receives[slot] = worker.recvTaggedNonBlocking(memory.address() + offsetOf(slot), Library.MAX_SIZE, 0, 0, null);
    }

    private static long offsetOf(int slot) {
        return (long) slot * Library.MAX_SIZE;
    }
}
