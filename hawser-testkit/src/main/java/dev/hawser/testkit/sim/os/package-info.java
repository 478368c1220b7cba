/**
 * What the simulated sockets and devices stand on: virtual time, seeded chance, the trace, machines, and processes with
 * their memory, pollers and open handles. One thread runs a whole world.
 */
@NullMarked
package dev.hawser.testkit.sim.os;

import org.jspecify.annotations.NullMarked;
