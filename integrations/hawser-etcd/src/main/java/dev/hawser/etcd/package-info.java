/**
 * Cluster membership in etcd: see {@link dev.hawser.etcd.Membership}. One thread talks to etcd and decides who is a
 * member, and a second one runs the application's handler, so that a slow handler cannot cost the node its own entry.
 */
@NullMarked
package dev.hawser.etcd;

import org.jspecify.annotations.NullMarked;
