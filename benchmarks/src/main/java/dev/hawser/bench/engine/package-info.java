/**
 * Hawser's own cost, which a software device's kernel work hides: the real engine, on one thread, over a device that only
 * copies each SEND into the other end's receive.
 */
@NullMarked
package dev.hawser.bench.engine;

import org.jspecify.annotations.NullMarked;
