/** The Netty transport: Netty's own suite, what that leaves out, and gRPC. */
@NullMarked
package dev.hawser.tests.netty;

import org.jspecify.annotations.NullMarked;
