/** The bytes on the wire, as the manual's wire protocol page describes them. Stateless, and blind to transports. */
@NullMarked
package dev.hawser.internal.wire;

import org.jspecify.annotations.NullMarked;
