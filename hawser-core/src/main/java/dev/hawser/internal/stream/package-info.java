/**
 * Streams: order, acknowledgements, windows, calls, and the hand-over between application threads and the loop. They
 * are blind to the transport.
 *
 * <p>Going out, a message passes {@code Outbox} (any thread) and {@code SendLog} (the loop). Coming in, it passes
 * {@code Receiver} (the loop) and {@code Inbox} (any thread). {@code Lane} joins the two directions for the connection,
 * and {@code StreamHandle} is what the application holds.
 */
@NullMarked
package dev.hawser.internal.stream;

import org.jspecify.annotations.NullMarked;
