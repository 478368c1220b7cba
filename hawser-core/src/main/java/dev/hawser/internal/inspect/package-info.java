/** What an operator can see of this process's nodes from outside, and end. */
@NullMarked
package dev.hawser.internal.inspect;

import org.jspecify.annotations.NullMarked;
