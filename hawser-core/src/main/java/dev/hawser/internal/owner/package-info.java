/**
 * The owner tree, which is also the ledger. Each owner lives on one loop, where its hooks run. The shape of the tree
 * is guarded by one lock per node, which the data path never takes.
 */
@NullMarked
package dev.hawser.internal.owner;

import org.jspecify.annotations.NullMarked;
