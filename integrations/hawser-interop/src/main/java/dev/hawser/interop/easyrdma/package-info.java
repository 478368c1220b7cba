/**
 * The wire protocol of NI easyRDMA, which LabVIEW uses: one-way sessions of messages. Start at
 * {@link dev.hawser.interop.easyrdma.EasyRdma}. It has no authentication, no fallback and no failover.
 *
 * <p>Every type is thread-safe unless it says otherwise. Callbacks run, and futures may complete, on one of the node's
 * loop threads, where nothing may block. A timeout of zero never waits, so a loop thread may take and queue regions
 * with that timeout. Failures are {@link dev.hawser.interop.easyrdma.EasyRdmaException}s, and misuse throws
 * {@link java.lang.IllegalStateException} or {@link java.lang.IllegalArgumentException}.
 */
@NullMarked
package dev.hawser.interop.easyrdma;

import org.jspecify.annotations.NullMarked;
