/**
 * The real engine on the simulated fabric. A {@code Cluster} is one run: {@code Member}s are its nodes, an {@code End}
 * is the application at one end of a connection, and the {@code Model} judges what they see without reading the
 * engine's books. To cover a new feature, give it an actor beside {@code Sender} and {@code Reader}, and a rule beside
 * {@code Flow}; the sweep and the random runs then visit it.
 */
@NullMarked
package dev.hawser.tests.sim;

import org.jspecify.annotations.NullMarked;
