/** Sizes, times, addresses and peers' words, to and from text. Stateless. */
@NullMarked
package dev.hawser.internal.text;

import org.jspecify.annotations.NullMarked;
