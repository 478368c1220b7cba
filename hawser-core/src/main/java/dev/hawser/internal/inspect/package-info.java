/**
 * Lets an operator list and release the resources of this process's nodes from outside, through a Unix socket or JMX.
 */
@NullMarked
package dev.hawser.internal.inspect;

import org.jspecify.annotations.NullMarked;
