/**
 * The bytes on the wire, as {@code docs/wire-protocol.md} describes them. The codecs are stateless, and the same for
 * every transport.
 */
@NullMarked
package dev.hawser.internal.wire;

import org.jspecify.annotations.NullMarked;
