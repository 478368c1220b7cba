/**
 * Access to the engine for speaking another program's RDMA protocol, which is called a <em>wire</em> here. The package
 * is exported to Hawser's interop module alone, and may change in any release.
 *
 * <p>A wire starts from a {@link dev.hawser.spi.verbs.WireHost}. Its connections and listeners extend
 * {@link dev.hawser.spi.verbs.Entry}, which puts them in the node's ledger (its owner tree) and on one of its loops. An
 * entry owns the {@link dev.hawser.spi.verbs.WireQueuePair}, sockets and memory that are opened for it. Everything runs
 * on that entry's loop, unless a method says otherwise.
 */
@NullMarked
package dev.hawser.spi.verbs;

import org.jspecify.annotations.NullMarked;
