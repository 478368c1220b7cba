/**
 * Simulated TCP between machines, with Linux's buffers, half-open connections and resets. The world's thread runs it.
 */
@NullMarked
package dev.hawser.testkit.sim.tcp;

import org.jspecify.annotations.NullMarked;
