/**
 * Simulated RDMA devices, the switch between them, and RDMA-CM. The world's thread runs them.
 *
 * <p>Wherever real devices differ, every simulated device follows the strictest, and records a violation for anything
 * that would fail on even one of them. A {@link dev.hawser.testkit.sim.rdma.Profile} holds only limits and behaviours
 * that are mutually exclusive.
 */
@NullMarked
package dev.hawser.testkit.sim.rdma;

import org.jspecify.annotations.NullMarked;
