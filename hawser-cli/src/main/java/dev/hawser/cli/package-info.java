/**
 * The commands of {@code ./hawser}, one class each, starting at {@link dev.hawser.cli.Main}. A command runs on the main
 * thread; {@code Service} and each {@code Load} run on a node's loop.
 */
@NullMarked
package dev.hawser.cli;

import org.jspecify.annotations.NullMarked;
