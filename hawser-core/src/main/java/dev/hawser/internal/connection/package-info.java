/**
 * A connection after the ends have exchanged hellos: its paths, the upgrade to RDMA, heartbeats, failover and close.
 * Each connection runs on one loop for life. {@code ConnectionHandle} is what the application holds.
 */
@NullMarked
package dev.hawser.internal.connection;

import org.jspecify.annotations.NullMarked;
