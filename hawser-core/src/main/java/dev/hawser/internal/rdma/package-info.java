/**
 * Devices, addressing, completion queues, queue pairs and the two ways to connect them, with no knowledge of what the
 * SENDs carry. Each loop opens its own devices and RDMA-CM channel, so everything here runs on one loop and shares
 * nothing but the pinned-memory budget. Only {@code CmEnd} and {@code SlowTransition} hand calls that block to another thread.
 */
@NullMarked
package dev.hawser.internal.rdma;

import org.jspecify.annotations.NullMarked;
