/**
 * The benchmark, on one thread. Each {@code Case} has Hawser and its rivals as {@code Contender}s, which run as
 * processes of their own: a C tool for one turn, and a JVM as a {@code Resident} for all. To add a case, list it in
 * {@code Cases}.
 */
@NullMarked
package dev.hawser.bench;

import org.jspecify.annotations.NullMarked;
