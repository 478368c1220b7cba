/** Certificates: their files, their names, and the JDK's TLS set up from them. */
@NullMarked
package dev.hawser.internal.tls;

import org.jspecify.annotations.NullMarked;
