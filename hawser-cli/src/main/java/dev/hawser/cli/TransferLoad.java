package dev.hawser.cli;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.TransferHandler;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Remote reads or writes, a few at a time, each between a slot here and the same slot at the server. The slots start
 * out with the same random bytes at both ends. Before a write, the local slot's first and last bytes are stamped.
 * Before a read they are set to wrong values, and afterwards they are checked.
 */
final class TransferLoad extends Load {
    private static final int BYTES_AT_ONCE = 4 << 20;
    private static final int MOST_AT_ONCE = 30;

    private final boolean write;
    private final int size;
    private final RemoteKey key;
    private final Duration timeout;
    private final Region local;
    private final MemorySegment expected;
    private final List<Slot> slots = new ArrayList<>();
    private int underWay;

    TransferLoad(Session session, boolean write, int size, Duration timeout) throws IOException, InterruptedException {
        super(session.connection());
        int count = Math.clamp(BYTES_AT_ONCE / size, 2, MOST_AT_ONCE);
        this.write = write;
        this.size = size;
        this.timeout = timeout;
        this.key = Control.borrow(connection, count * size, timeout);
        this.local = session.node().allocate(key.size());
        byte[] random = new byte[count * size];
        new SplittableRandom(size).nextBytes(random);
        this.expected = MemorySegment.ofArray(random);
        local.segment().copyFrom(expected);
        connection.write(key, 0, local, timeout);
        for (long at = 0; at < key.size(); at += size) {
            slots.add(new Slot(at));
        }
    }

    /** Checks that both ends hold the same bytes, all of them. */
    void verify() throws IOException, InterruptedException {
        if (write) {
            expected.copyFrom(local.segment());
            local.segment().fill((byte) 0);
            connection.read(key, 0, local, timeout);
        }
        if (local.segment().mismatch(expected) >= 0) {
            throw new IOException("the server's memory and this end's differ");
        }
    }

    @Override
    void send() throws HawserException {
        if (underWay == 0) {
            underWay = slots.size();
            for (Slot slot : slots) {
                slot.begin();
            }
        }
    }

    private boolean matches(long at) {
        return byteAt(local.segment(), at) == byteAt(expected, at);
    }

    private static byte byteAt(MemorySegment memory, long at) {
        return memory.get(ValueLayout.JAVA_BYTE, at);
    }

    private final class Slot implements TransferHandler {
        private final long first;
        private final long last;
        private final List<Transfer> transfer;

        Slot(long first) {
            this.first = first;
            this.last = first + size - 1;
            this.transfer = List.of(new Transfer(write, key, first, local.slice(first, size)));
        }

        void begin() throws HawserException {
            local.segment().set(ValueLayout.JAVA_BYTE, first, write ? (byte) sent : (byte) ~byteAt(expected, first));
            local.segment().set(ValueLayout.JAVA_BYTE, last, write ? (byte) sent : (byte) ~byteAt(expected, last));
            sent++;
            connection.startTransfer(transfer, timeout, this);
        }

        @Override
        public void onDone(@Nullable HawserException failure) throws HawserException {
            if (failure != null) {
                failBurst(failure);
            } else if (!write && !(matches(first) && matches(last))) {
                failBurst(new IOException("a read brought the wrong bytes"));
            } else if (System.nanoTime() - endNs < 0) {
                begin();
            } else if (--underWay == 0) {
                endBurst();
            }
        }
    }
}
