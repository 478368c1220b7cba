/** A server that hands out rising numbers, and its client. They are given their node, so a test can supply one. */
@NullMarked
package dev.hawser.examples.tickets;

import org.jspecify.annotations.NullMarked;
