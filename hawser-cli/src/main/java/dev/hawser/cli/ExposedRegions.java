package dev.hawser.cli;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.Lease;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory that {@code serve} exposes to clients of {@code perf}, each under a lease that ends with its connection.
 */
final class ExposedRegions {
    /** What one client may ask for, and all of them together. */
    static final int MAX_EACH = 128 << 20;

    private static final long MAX_TOTAL = 512 << 20;

    /** One client's memory. Ending the lease frees it. */
    record Loan(Lease lease, Region region, Exposure exposure) {}

    final Node node;
    private final AtomicLong exposedBytes = new AtomicLong();

    ExposedRegions(Node node) {
        this.node = node;
    }

    /** Exposes zeroed memory for reading and writing. The exception's message is for the client. */
    Loan lend(Connection connection, int bytes) throws IOException {
        if (bytes < 1 || bytes > MAX_EACH) {
            throw new IOException("it lends 1 to " + MAX_EACH + " bytes, not " + bytes);
        }
        Lease lease = node.grant(Duration.ofDays(7));
        lease.tieTo(connection);
        Futures.whenEnded(lease.ended(), _ -> exposedBytes.addAndGet(-bytes));
        try {
            if (exposedBytes.addAndGet(bytes) > MAX_TOTAL) {
                throw new IOException("it has lent its limit of " + Units.size(MAX_TOTAL) + " already");
            }
            Region region = node.allocate(bytes);
            Futures.whenEnded(lease.ended(), _ -> {
                var _ = region.closeAsync();
            });
            return new Loan(lease, region, lease.expose(connection, region, Access.READ_WRITE));
        } catch (IOException e) {
            var _ = lease.revokeAsync();
            throw e;
        }
    }
}
