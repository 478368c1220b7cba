/**
 * The basis of the simulated sockets and devices: virtual time, seeded randomness, the trace, machines, and processes
 * with their memory, pollers and open handles. One thread runs a whole world.
 */
@NullMarked
package dev.hawser.testkit.sim.os;

import org.jspecify.annotations.NullMarked;
