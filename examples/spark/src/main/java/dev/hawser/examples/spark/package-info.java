/** A job on the plugin. Nothing in it knows of Hawser but the names of its metrics. */
@NullMarked
package dev.hawser.examples.spark;

import org.jspecify.annotations.NullMarked;
