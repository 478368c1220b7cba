package dev.hawser.bench.agent;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Remote reads or writes, four at a time. Afterwards both ends' memory must be the same. */
final class HawserTransfers {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final int AT_ONCE = 4;

    private final Connection connection;
    private final RemoteKey key;
    private final Region local;
    private final MemorySegment expected = Arena.ofAuto().allocate(HawserServer.LENT_BYTES);

    private CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private long startNs;
    private long nanos;
    private long done;
    private int underWay;

    HawserTransfers(Node node, Connection connection) throws HawserException, InterruptedException {
        this.connection = connection;
        this.local = node.allocate(HawserServer.LENT_BYTES);
        try (Message reply = connection.call(new byte[1], TIMEOUT)) {
            this.key = RemoteKey.from(reply.segment(), 0);
        }
    }

    Outcome run(boolean write, int size, long lengthNs) throws Exception {
        Region used = local.slice(0, (long) AT_ONCE * size);
        byte mark = (byte) (System.nanoTime() | 1);
        expected.fill(mark);
        used.segment().fill(mark);
        if (!write) {
            connection.write(key, 0, used, TIMEOUT);
            used.segment().fill((byte) 0);
        }
        List<Slot> slots = IntStream.range(0, AT_ONCE)
                .mapToObj(i -> new Slot(
                        List.of(new Transfer(write, key, (long) i * size, local.slice((long) i * size, size)))))
                .toList();
        outcome = new CompletableFuture<>();
        nanos = lengthNs;
        done = 0;
        underWay = AT_ONCE;
        long frames = connection.count(Counter.FRAMES_SENT);
        startNs = System.nanoTime();
        connection.onWritable(() -> {
            for (Slot slot : slots) {
                connection.startTransfer(slot.transfer, TIMEOUT, slot);
            }
        });
        Outcome result = Outcome.await(outcome, nanos)
                .with("frames_sent", (double) (connection.count(Counter.FRAMES_SENT) - frames));
        if (write) {
            used.segment().fill((byte) 0);
            connection.read(key, 0, used, TIMEOUT);
        }
        if (used.segment().mismatch(expected.asSlice(0, used.size())) >= 0) {
            throw new IllegalStateException("the two ends' memory differs");
        }
        return result;
    }

    private final class Slot implements TransferHandler {
        final List<Transfer> transfer;

        Slot(List<Transfer> transfer) {
            this.transfer = transfer;
        }

        @Override
        public void onDone(@Nullable HawserException failure) throws HawserException {
            done++;
            if (failure != null) {
                outcome.completeExceptionally(failure);
            } else if (System.nanoTime() - startNs < nanos) {
                connection.startTransfer(transfer, TIMEOUT, this);
            } else if (--underWay == 0) {
                outcome.complete(new Outcome(done, System.nanoTime() - startNs));
            }
        }
    }
}
