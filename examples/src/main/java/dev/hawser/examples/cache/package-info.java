/** A cache of blocks, which its clients read one-sidedly for as long as they keep a lease alive. */
@NullMarked
package dev.hawser.examples.cache;

import org.jspecify.annotations.NullMarked;
