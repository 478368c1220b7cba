/** Ceph's and easyRDMA's wires: on the simulator, on a device, and against Ceph itself. */
@NullMarked
package dev.hawser.tests.interop;

import org.jspecify.annotations.NullMarked;
