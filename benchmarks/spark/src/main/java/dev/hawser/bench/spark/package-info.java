/** The benchmark's agent for Spark, which needs Spark's own class path. */
@NullMarked
package dev.hawser.bench.spark;

import org.jspecify.annotations.NullMarked;
