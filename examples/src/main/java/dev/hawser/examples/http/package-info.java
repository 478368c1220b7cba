/** An HTTP server on Netty, for Hawser's clients and ordinary ones alike. */
@NullMarked
package dev.hawser.examples.http;

import org.jspecify.annotations.NullMarked;
