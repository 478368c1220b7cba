/**
 * A connection from the moment both hellos have crossed: its paths, the upgrade to RDMA, heartbeats, failover and
 * close. It runs on one loop for life. {@code ConnectionHandle} is what the application holds.
 */
@NullMarked
package dev.hawser.internal.connection;

import org.jspecify.annotations.NullMarked;
