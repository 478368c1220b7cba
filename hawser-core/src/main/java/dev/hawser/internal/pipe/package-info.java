/**
 * Connections as bytes that never block, for a library that has event loops of its own. Each of its threads drives one
 * {@code PipeHost}. A {@code Pipe} is a Hawser connection, or a plain TCP one where the peer knows no better.
 */
@NullMarked
package dev.hawser.internal.pipe;

import org.jspecify.annotations.NullMarked;
