/** Simulated Unix sockets, and the memory that processes on one machine pass over them. */
@NullMarked
package dev.hawser.testkit.sim.shm;

import org.jspecify.annotations.NullMarked;
