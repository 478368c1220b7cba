/**
 * One thread's turn: wait, poll, run timers and hand-overs. The engine's state machines all run on a {@link
 * dev.hawser.internal.loop.Loop}, which starts no thread itself, so that a thread or a simulator can drive it.
 */
@NullMarked
package dev.hawser.internal.loop;

import org.jspecify.annotations.NullMarked;
