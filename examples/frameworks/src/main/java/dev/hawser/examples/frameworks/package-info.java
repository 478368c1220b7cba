/** An ordinary echo service on each framework. Only the lines that name Hawser are new. */
@NullMarked
package dev.hawser.examples.frameworks;

import org.jspecify.annotations.NullMarked;
