/** Puts a WebFlux application's server on Hawser. */
@NullMarked
package dev.hawser.spring;

import org.jspecify.annotations.NullMarked;
