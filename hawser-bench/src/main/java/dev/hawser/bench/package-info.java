/**
 * The benchmark, on one thread. Each {@code Case} has Hawser and its rivals as {@code Contender}s, which run as
 * processes of their own. To add a peer, implement {@code Contender}; to add a case, list it in {@code Cases}.
 */
@NullMarked
package dev.hawser.bench;

import org.jspecify.annotations.NullMarked;
