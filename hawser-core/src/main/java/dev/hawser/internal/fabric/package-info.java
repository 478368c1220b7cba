/**
 * The engine's only seam to the outside: clock, randomness, memory, sockets, the poller and RDMA devices.
 *
 * <p>A fabric is thin. It keeps no policy and no timers, and reports each failure as it happened. {@link
 * dev.hawser.internal.fabric.Fabric} and {@link dev.hawser.internal.fabric.Verbs} are thread-safe. Everything that
 * they open is used by one thread at a time, and never blocks, unless it says otherwise.
 */
@NullMarked
package dev.hawser.internal.fabric;

import org.jspecify.annotations.NullMarked;
