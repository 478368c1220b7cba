/** Code that the Ceph and easyRDMA packages share. It runs on the node's loops. */
@NullMarked
package dev.hawser.interop.common;

import org.jspecify.annotations.NullMarked;
