/**
 * Simulated RDMA devices, the switch between them, and RDMA-CM. The world's thread runs them.
 *
 * <p>Every device takes the strict side wherever real ones differ, and records a violation for what even one of them
 * would punish. A {@link dev.hawser.testkit.sim.rdma.Profile} holds only limits and the habits that exclude each other.
 */
@NullMarked
package dev.hawser.testkit.sim.rdma;

import org.jspecify.annotations.NullMarked;
