/**
 * Leases. Each is an owner in the tree, and its items are its children. Any thread may grant, renew, attach and begin
 * to revoke. The closing runs on the node's first loop, a bounded amount in each turn, except that the application's
 * own items are closed on other threads.
 */
@NullMarked
package dev.hawser.internal.lease;

import org.jspecify.annotations.NullMarked;
