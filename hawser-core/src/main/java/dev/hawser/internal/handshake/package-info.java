/**
 * From a TCP address to a connection: dialling, listening, and the exchange of hellos. A dial runs on the loop that its
 * connection will have. A listener and its hellos run on one loop, and hand each socket to its final one.
 */
@NullMarked
package dev.hawser.internal.handshake;

import org.jspecify.annotations.NullMarked;
