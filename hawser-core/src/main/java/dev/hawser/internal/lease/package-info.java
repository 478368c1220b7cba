/**
 * Leases. Each is an owner in the tree, and its items are its children. Any thread may grant, renew, attach and begin
 * to revoke; the closing runs on the first loop, a bounded share in each turn, and the application's own items close
 * away from it.
 */
@NullMarked
package dev.hawser.internal.lease;

import org.jspecify.annotations.NullMarked;
