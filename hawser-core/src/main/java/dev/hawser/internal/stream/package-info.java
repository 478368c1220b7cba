/**
 * Streams: order, acknowledgements, grants, calls, and the hand-over between application threads and the loop. They
 * work the same way over every transport.
 *
 * <p>Any thread may write an outgoing message to a {@code SendLog}, within the limits that {@code SendAdmission}
 * enforces, and the loop sends it from there. On the loop, a {@code ReceiveLog} cuts incoming frames into messages. It
 * passes them to the {@code Inbox}, which any thread may read, or to {@code Calls} if they are replies.
 * {@code StreamState} joins the two directions of a stream, {@code Streams} holds all the streams of a connection, and
 * {@code StreamHandle} is what the application holds.
 */
@NullMarked
package dev.hawser.internal.stream;

import org.jspecify.annotations.NullMarked;
