/**
 * Messages between JVMs over RDMA, with fallback to TCP. Start at {@link dev.hawser.Node}.
 *
 * <p><b>Threads.</b> Every type here is thread-safe unless it says otherwise. Handlers run on one of the node's loop
 * threads, as may actions chained to a returned future, and must not block; a call that would wait there throws
 * {@link IllegalStateException}. Blocking calls suit virtual threads, honour interruption, and wake with an exception
 * when what they wait on closes. A {@code close} waits through an interrupt, except that of a connection.
 *
 * <p><b>Ownership.</b> A node owns all that is opened through it, so closing it releases everything. Records, enums,
 * options and secrets are immutable values, and own nothing. Nothing relies on the garbage collector.
 *
 * <p><b>Deadlines.</b> A call that waits for a peer takes a timeout, or names the {@link dev.hawser.Option} that
 * bounds it. A call that waits for the peer's application ends at the latest when the peer has been silent for
 * the peer-timeout. If a handler blocks the loop that enforces a deadline, the caller gives up at most 10 s after
 * that deadline.
 *
 * <p><b>Errors.</b> A failure is a {@link dev.hawser.HawserException}. Misuse throws {@link IllegalArgumentException}
 * or {@link IllegalStateException}, and harms nothing.
 */
@NullMarked
package dev.hawser;

import org.jspecify.annotations.NullMarked;
