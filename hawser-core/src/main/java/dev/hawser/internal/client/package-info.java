/** A client that stays connected to a set of servers, and repeats the calls that did not run. */
@NullMarked
package dev.hawser.internal.client;

import org.jspecify.annotations.NullMarked;
