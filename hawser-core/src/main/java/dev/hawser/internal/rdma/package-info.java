/**
 * Devices, addressing, completion queues, queue pairs and the two ways to connect them, with no knowledge of what the
 * SENDs carry. Each loop opens its own devices and RDMA-CM channel, so an object here runs on one loop, and loops share
 * only the pinned-memory budget. Only {@code CmConnection}, {@code WarmUp} and the subclasses of {@code BlockingCall}
 * hand blocking calls to another thread.
 */
@NullMarked
package dev.hawser.internal.rdma;

import org.jspecify.annotations.NullMarked;
