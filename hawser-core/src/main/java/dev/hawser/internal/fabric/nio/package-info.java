/** The portable fabric: TCP on the JDK's channels, with no foreign call. */
@NullMarked
package dev.hawser.internal.fabric.nio;

import org.jspecify.annotations.NullMarked;
