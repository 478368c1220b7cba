/** A gRPC service and its client. Generated stubs work the same way: only the builders know of the transport. */
@NullMarked
package dev.hawser.examples.grpc;

import org.jspecify.annotations.NullMarked;
