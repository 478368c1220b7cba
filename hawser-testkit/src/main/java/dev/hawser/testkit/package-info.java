/**
 * Tools for testing code that uses Hawser: {@link dev.hawser.testkit.TestNetwork} and {@link
 * dev.hawser.testkit.LeakCheck}. Any thread may use them.
 */
@NullMarked
package dev.hawser.testkit;

import org.jspecify.annotations.NullMarked;
