package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.hawser.Access;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.ReplyHandler;
import dev.hawser.SendBuffer;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import dev.hawser.WaitMode;
import dev.hawser.WritableHandler;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The handler path allocates nothing, in fewer rounds than would bring in C2 and its escape analysis. */
abstract class AllocationSuite {
    private static final int ROUNDS = 200;
    private static final Duration PATIENCE = Pair.PATIENCE;

    private final AtomicLong finished = new AtomicLong();
    private Thread tester;

    abstract Medium medium();

    @ParameterizedTest
    @ValueSource(ints = {64, 70_000})
    void acquireAndOnMessageAllocateNothing(int size) throws Exception {
        try (Pair pair = quietPair()) {
            pair.server.onMessage(message -> {
                try (SendBuffer echo = pair.server.acquire(Long.BYTES)) {
                    echo.putLong(0, message.getLong(0));
                    echo.send(Long.BYTES);
                }
            });
            pair.client.onMessage(echo -> finish(echo.getLong(0)));
            assertAllocatesNothing(() -> {
                try (SendBuffer buffer = pair.client.acquire(size)) {
                    buffer.putLong(0, finished.get() + 1);
                    buffer.send(size);
                }
            });
        }
    }

    @Test
    void aCallWithAHandlerAllocatesNothing() throws Exception {
        try (Pair pair = quietPair()) {
            pair.server.onMessage(request -> request.reply(request));
            MemorySegment request = MemorySegment.ofArray(new long[8]);
            ReplyHandler handler = new ReplyHandler() {
                @Override
                public void onReply(Message reply) {
                    finish(reply.getLong(0));
                }

                @Override
                public void onFailure(HawserException failure) {
                    finish(-1);
                }
            };
            WritableHandler call = () -> {
                request.set(ValueLayout.JAVA_LONG, 0, finished.get() + 1);
                var _ = pair.client.tryCall(request, PATIENCE, handler);
            };
            assertAllocatesNothing(() -> pair.client.onWritable(call));
        }
    }

    @Test
    void aWriteWithAHandlerAllocatesNothing() throws Exception {
        assertTransfersAllocateNothing(true);
    }

    /** On iWARP each read has a registration of its own. */
    @Test
    @Tag(Rig.ROCE)
    void aReadWithAHandlerAllocatesNothing() throws Exception {
        assertTransfersAllocateNothing(false);
    }

    private void assertTransfersAllocateNothing(boolean write) throws Exception {
        try (Pair pair = quietPair()) {
            Region remote = RemoteMemorySuite.filled(pair.serverNode, 1000, 1);
            Region local = RemoteMemorySuite.filled(pair.clientNode, 1000, 2);
            RemoteKey key =
                    RemoteMemorySuite.lend(pair, pair.serverNode.grant(Duration.ofHours(1)), remote, Access.READ_WRITE);
            List<Transfer> batch = List.of(new Transfer(write, key, 0, local));
            TransferHandler handler = failure -> finish(failure == null ? finished.get() + 1 : -1);
            WritableHandler transfer = () -> pair.client.startTransfer(batch, PATIENCE, handler);
            assertAllocatesNothing(() -> pair.client.onWritable(transfer));
            RemoteMemorySuite.assertSame(local, remote);
            assertThat(pair.client.count(Counter.REMOTE_BYTES_COPIED) == 0).isEqualTo(medium() == Medium.RDMA);
        }
    }

    private Pair quietPair() throws Exception {
        return new Pair(
                medium(),
                medium().options()
                        .set(Option.CHECKED, false)
                        .set(Option.WAIT, WaitMode.SLEEP)
                        .set(Option.SEND_QUEUE, 16 * 1024)
                        .set(Option.IDLE_TRIM, Duration.ofHours(1))
                        .set(Option.HEARTBEAT, Duration.ofHours(1))
                        .build());
    }

    private void finish(long round) {
        finished.set(round);
        LockSupport.unpark(tester);
    }

    /** The smallest object has 16 bytes, so anything below that per round is housekeeping and not the round's. */
    private void assertAllocatesNothing(Jobs.Job startRound) throws Exception {
        tester = Thread.currentThread();
        long[] threads = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.equals(tester) || thread.getName().startsWith("hawser-loop"))
                .mapToLong(Thread::threadId)
                .toArray();
        ThreadMXBean heap = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        // Linking and filling the pools allocate, at moments that vary, until the steady state has been reached.
        for (int pass = 0; pass < 10 && least >= 16L * ROUNDS; pass++) {
            long before = Arrays.stream(heap.getThreadAllocatedBytes(threads)).sum();
            for (int i = 0; i < ROUNDS; i++) {
                long last = finished.get();
                startRound.run();
                for (long endNs = System.nanoTime() + PATIENCE.toNanos();
                        finished.get() == last && System.nanoTime() < endNs; ) {
                    LockSupport.parkNanos(PATIENCE.toNanos());
                }
                if (finished.get() != last + 1) {
                    throw new AssertionError("round " + (last + 1) + " ended as " + finished.get());
                }
            }
            least = Math.min(
                    least, Arrays.stream(heap.getThreadAllocatedBytes(threads)).sum() - before);
        }
        assertThat(least).isLessThan(16L * ROUNDS);
    }
}
