/** Three first programs, which use only what the README shows. */
@NullMarked
package dev.hawser.examples.start;

import org.jspecify.annotations.NullMarked;
