package dev.hawser.examples.cache;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a {@link BlockCache}'s blocks, for one thread. It asks the server only when it has no good key. */
public final class CacheClient {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private record Loan(long lease, RemoteKey key) {}

    private final Connection cache;
    private final Map<Long, Loan> loans = new HashMap<>();

    public CacheClient(Connection cache) {
        this.cache = cache;
    }

    /** Reads the start of a block, as much as fits. Returns false if the cache does not have it. */
    public boolean read(long number, Region into) throws HawserException, InterruptedException {
        while (true) {
            Loan loan = loans.containsKey(number) ? loans.get(number) : borrow(number);
            if (loan == null) {
                return false;
            }
            try {
                cache.read(
                        loan.key(),
                        0,
                        into.slice(0, Math.min(into.size(), loan.key().size())),
                        TIMEOUT);
                return true;
            } catch (HawserException.Denied _) {
                // The block was evicted or replaced, or the lease ran out.
                loans.remove(number);
            }
        }
    }

    /** Keeps the leases alive, and forgets those that have ended. */
    public void renew() throws HawserException, InterruptedException {
        for (Iterator<Loan> each = loans.values().iterator(); each.hasNext(); ) {
            try {
                cache.keepAlive(each.next().lease(), TIMEOUT);
            } catch (HawserException.Denied _) {
                each.remove();
            }
        }
    }

    private @Nullable Loan borrow(long number) throws HawserException, InterruptedException {
        byte[] request = ByteBuffer.allocate(Long.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(number)
                .array();
        try (Message reply = cache.call(request, TIMEOUT)) {
            if (reply.size() > 0) {
                loans.put(number, new Loan(reply.getLong(0), RemoteKey.from(reply.segment(), Long.BYTES)));
            }
            return loans.get(number);
        }
    }
}
