/** A log that a leader replicates to a follower over a named link, through failovers and reconnections. */
@NullMarked
package dev.hawser.examples.log;

import org.jspecify.annotations.NullMarked;
