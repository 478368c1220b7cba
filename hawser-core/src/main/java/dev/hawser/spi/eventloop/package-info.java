/**
 * Access to the engine for a library that has event loops of its own. The package is exported to Hawser's Netty module
 * alone, and may change in any release.
 *
 * <p>Each of the library's threads drives one {@link dev.hawser.spi.eventloop.EmbeddedNode}, and
 * everything here runs on that thread unless a method says otherwise. A
 * {@link dev.hawser.spi.eventloop.Pipe} is a connection as a non-blocking byte stream. A peer that does
 * not speak Hawser is handed over as a {@link dev.hawser.spi.eventloop.PlainSocket}.
 */
@NullMarked
package dev.hawser.spi.eventloop;

import org.jspecify.annotations.NullMarked;
