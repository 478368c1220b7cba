/**
 * From a TCP address to a connection: dialling, listening, and the exchange of hellos. A client's handshake runs on the
 * loop that its connection will use. A listener and its handshakes run on one loop, and pass each socket to the loop of
 * its connection.
 */
@NullMarked
package dev.hawser.internal.handshake;

import org.jspecify.annotations.NullMarked;
