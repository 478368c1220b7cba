/**
 * Remote memory, and keeping a peer's leases alive. A {@code Lender} serves the peer's reads and writes, and a {@code
 * Borrower} makes this end's: through a queue pair of their own where there is RDMA, and otherwise as messages on the
 * connection's service stream, which also carries their set-up. It all runs on the connection's loop.
 */
@NullMarked
package dev.hawser.internal.remote;

import org.jspecify.annotations.NullMarked;
