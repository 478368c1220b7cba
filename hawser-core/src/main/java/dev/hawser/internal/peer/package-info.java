/**
 * Named links, which both ends dial: shared ports, the tie-break, and reconnecting. All of it runs on the node's first
 * loop, so that a link never handles its own dial and the other end's at the same time.
 */
@NullMarked
package dev.hawser.internal.peer;

import org.jspecify.annotations.NullMarked;
