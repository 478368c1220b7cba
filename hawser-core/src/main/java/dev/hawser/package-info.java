/**
 * Messages between JVMs over RDMA, with fallback to TCP. Start at {@link dev.hawser.Node}.
 *
 * <p><b>Threads.</b> Every type here is thread-safe unless it says otherwise. Handlers, and actions chained to a
 * returned future, run on one of the node's loop threads and must not block; a call that would wait there throws
 * {@link IllegalStateException}. Blocking calls suit virtual threads, honour interruption, and wake with an exception
 * when what they wait on closes.
 */
@NullMarked
package dev.hawser;

import org.jspecify.annotations.NullMarked;
