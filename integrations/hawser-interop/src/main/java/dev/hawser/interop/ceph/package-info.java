/**
 * The wire protocol of Ceph's RDMA messenger ({@code ms_type = async+rdma}), as a byte stream. Start at
 * {@link dev.hawser.interop.ceph.CephMessenger}. It has no authentication, no fallback and no failover, and the caller
 * must implement Ceph's msgr2 protocol on top of it.
 *
 * <p>Every type is thread-safe. Futures may complete on one of the node's loop threads, where nothing may block. A call
 * that would wait there throws {@link java.lang.IllegalStateException}.
 */
@NullMarked
package dev.hawser.interop.ceph;

import org.jspecify.annotations.NullMarked;
