/** Spark's shuffle over Hawser. A program only names {@link dev.hawser.spark.HawserShuffleManager} in a setting. */
@NullMarked
package dev.hawser.spark;

import org.jspecify.annotations.NullMarked;
