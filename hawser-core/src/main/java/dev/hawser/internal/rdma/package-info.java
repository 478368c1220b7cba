/**
 * Devices, addressing, completion queues and queue pairs, with no knowledge of what the SENDs carry. Each loop opens
 * its own devices, so everything here runs on one loop and shares nothing but the pinned-memory budget.
 */
@NullMarked
package dev.hawser.internal.rdma;

import org.jspecify.annotations.NullMarked;
