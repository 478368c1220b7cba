/**
 * The fabric on Linux: libc, libibverbs and librdmacm through the Foreign Function API. No other package makes
 * foreign calls.
 *
 * <p>{@code Abi} holds every size, offset and constant, and {@code Downcalls} every downcall handle. Native memory is
 * reached by raw address, so that the data path allocates nothing; in return, each object refuses use once it is
 * closed, before it touches an address. All code runs on its caller's thread, except that a {@code HoldThread} sleeps
 * in a downcall for as long as an application's arena is held.
 */
@NullMarked
package dev.hawser.internal.fabric.linux;

import org.jspecify.annotations.NullMarked;
