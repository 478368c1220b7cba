/**
 * Named links that both ends dial: shared ports, the tie-break, and reconnecting. All of it runs on the node's first
 * loop, so that a link decides on its own dial and on the other end's in one order.
 */
@NullMarked
package dev.hawser.internal.peer;

import org.jspecify.annotations.NullMarked;
