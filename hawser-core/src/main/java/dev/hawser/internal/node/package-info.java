/** The root of the owner tree: a node, its loops, and the choice of fabric and of what drives the loops. */
@NullMarked
package dev.hawser.internal.node;

import org.jspecify.annotations.NullMarked;
