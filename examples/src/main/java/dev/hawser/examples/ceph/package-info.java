/** A relay on Ceph's RDMA wire, with two virtual threads for each client. */
@NullMarked
package dev.hawser.examples.ceph;

import org.jspecify.annotations.NullMarked;
