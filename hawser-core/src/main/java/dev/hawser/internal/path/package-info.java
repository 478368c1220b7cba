/**
 * Paths carry frames, in order, over a TCP socket or a queue pair. They know nothing of streams, and keep nothing for
 * resending. Everything here runs on the connection's loop.
 */
@NullMarked
package dev.hawser.internal.path;

import org.jspecify.annotations.NullMarked;
