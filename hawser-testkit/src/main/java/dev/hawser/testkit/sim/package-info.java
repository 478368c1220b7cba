/**
 * A deterministic simulator under the real engine. One thread runs every host, device and loop in virtual time, makes
 * no system call, and draws all randomness from one seed, so a seed gives the same run every time.
 */
@NullMarked
package dev.hawser.testkit.sim;

import org.jspecify.annotations.NullMarked;
