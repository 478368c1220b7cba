/** A connection's keys, and the sealing of each path's frames. */
@NullMarked
package dev.hawser.internal.seal;

import org.jspecify.annotations.NullMarked;
