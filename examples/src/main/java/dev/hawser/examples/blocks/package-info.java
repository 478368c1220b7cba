/** A replicated block store whose servers can be restarted, one after the other, without a failed call. */
@NullMarked
package dev.hawser.examples.blocks;

import org.jspecify.annotations.NullMarked;
