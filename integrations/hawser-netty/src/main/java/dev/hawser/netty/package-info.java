/**
 * A native transport for Netty. Give an event loop group {@link dev.hawser.netty.HawserIoHandler#newFactory()}, and a
 * bootstrap {@link dev.hawser.netty.HawserServerChannel} or {@link dev.hawser.netty.HawserChannel}.
 *
 * <p>Each event loop runs a Hawser node of its own, on its own thread. The engine's callbacks only record events, and
 * pipelines run between the engine's turns. An event loop's thread counts as one of Hawser's loop threads, so a call
 * that would wait, on any node, throws {@link java.lang.IllegalStateException} there.
 */
@NullMarked
package dev.hawser.netty;

import org.jspecify.annotations.NullMarked;
