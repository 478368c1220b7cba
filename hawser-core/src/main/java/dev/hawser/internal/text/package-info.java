/** Parses and formats sizes, times and addresses, and sanitises text from peers. Stateless. */
@NullMarked
package dev.hawser.internal.text;

import org.jspecify.annotations.NullMarked;
