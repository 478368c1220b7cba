/**
 * Remote memory, and keeping a peer's leases alive. A {@code Target} serves the peer's reads and writes, and an
 * {@code Initiator} performs this end's. Transfers use a queue pair of their own where there is RDMA, and otherwise go
 * as messages on the connection's service stream, which also carries the set-up of those queue pairs. It all runs on
 * the connection's loop.
 */
@NullMarked
package dev.hawser.internal.remote;

import org.jspecify.annotations.NullMarked;
